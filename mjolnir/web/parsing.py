"""Parsers for the three places a request carries values: its body, query and path."""

import json
import re
from collections.abc import Callable, Mapping
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from mjolnir.model.errors import Invalid
from mjolnir.web.readers import MAX_DEPTH, Reader, reader_for, record_reader

Query = Mapping[bytes, list[bytes]]

_INTEGER = re.compile(r"-?[0-9]{1,100}")
_BOOLEANS = {"true": True, "false": False}


def body_parser(kind: Any) -> Callable[[bytes], Any]:
    """For a JSON body. An empty one stands for `{}`."""
    reader = reader_for(kind)
    return lambda body: reader.read(_decode(body), "")


def query_parser(cls: type) -> Callable[[Query], Any]:
    reader = record_reader(cls, _parameter_reader, "query parameter")

    def parse(query: Query) -> Any:
        try:
            texts = {name.decode(): [each.decode() for each in query[name]] for name in query}
        except UnicodeDecodeError:
            raise Invalid("the query string is not UTF-8") from None
        return reader.read(texts, "")

    return parse


def text_parser(kind: Any) -> Callable[[str, str], Any]:
    """For one value written as text. The parser takes the text and the value's name."""
    reader = reader_for(kind)
    sample = type(get_args(kind)[0]) if get_origin(kind) is Literal else kind
    if sample is str:
        return reader.read
    if sample is bool:
        return lambda text, name: reader.read(_BOOLEANS.get(text), name)
    if sample is int:
        return lambda text, name: reader.read(int(text) if _INTEGER.fullmatch(text) else None, name)
    raise TypeError(f"{kind!r} cannot be read from a URL")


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


def _parameter_reader(kind: Any) -> Reader:
    """Reads all the values given for one query parameter."""
    if get_origin(kind) in (Union, UnionType):
        (kind,) = (member for member in get_args(kind) if member is not NoneType)
    repeats = get_origin(kind) is tuple
    parse = text_parser(get_args(kind)[0] if repeats else kind)

    def convert(texts: list[str], name: str) -> Any:
        if repeats:
            return tuple(parse(text, name) for text in texts)
        if len(texts) > 1:
            raise Invalid(f"the query parameter {name!r} may be given only once")
        return parse(texts[0], name)

    return Reader("text", lambda texts: True, convert)
