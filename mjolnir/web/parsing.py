"""Parsers for the three places where a request carries values: its body, query and path."""

import json
import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from mjolnir.model.errors import Invalid
from mjolnir.shapes.annotations import members
from mjolnir.web.structuring import MAX_DEPTH, structure

T = TypeVar("T")

_INTEGER = re.compile(r"-?[0-9]{1,100}")
_BOOLEANS = {"true": True, "false": False}

_types_of: Callable[[type], dict[str, Any]] = cache(get_type_hints)


def parse_body(body: bytes, kind: type[T]) -> T:
    """An empty body stands for `{}`."""
    return structure(_decode(body), kind)


def parse_query(query: Mapping[bytes, list[bytes]], cls: type[T]) -> T:
    try:
        texts = {name.decode(): [each.decode() for each in query[name]] for name in query}
    except UnicodeDecodeError:
        raise Invalid("the query string is not UTF-8") from None
    types = _types_of(cls)
    values = {name: _parameter(name, texts[name], types.get(name, str)) for name in texts}
    return structure(values, cls, noun="query parameter")


def parse_text(text: str, kind: type[T], name: str) -> T:
    return structure(_value(text, kind), kind, name)


def _parameter(name: str, texts: list[str], kind: Any) -> object:
    kind = members(kind)[0]
    if get_origin(kind) is tuple:
        return [parse_text(text, get_args(kind)[0], name) for text in texts]
    if len(texts) > 1:
        raise Invalid(f"the query parameter {name!r} may be given only once")
    return _value(texts[0], kind)


def _value(text: str, kind: Any) -> object:
    """The JSON value that a URL's text stands for, where that type is wanted."""
    scalar = type(get_args(kind)[0]) if get_origin(kind) is Literal else kind
    if scalar is int and _INTEGER.fullmatch(text):
        return int(text)
    return _BOOLEANS.get(text, text) if scalar is bool else text


def _decode(body: bytes) -> Any:
    # Not orjson, which rounds a huge integer and cannot say which field holds a surrogate.
    try:
        return json.loads(body.decode("utf-8-sig").strip(" \t\r\n") or "{}")
    except UnicodeDecodeError:
        raise Invalid("the request body is not UTF-8") from None
    except json.JSONDecodeError as error:
        raise Invalid(f"the request body is not valid JSON: {error}") from None
    except ValueError:
        raise Invalid("the request body holds an integer of more than 64 bits") from None
    except RecursionError:
        raise Invalid(f"the request body is nested more than {MAX_DEPTH} deep") from None
