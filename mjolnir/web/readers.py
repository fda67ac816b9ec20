"""Strict conversion of JSON values to typed ones, with errors that name the field.

A reader is built once for a type. Nothing is coerced: `true` is not 1, and "5" is not 5.
"""

import difflib
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

import attrs

from mjolnir.model.errors import Invalid

MAX_DEPTH = 64

_INTEGERS = range(-(2**63), 2**63)
_QUOTED_LENGTH = 80


class Reader(NamedTuple):
    expected: str
    """What it takes, to finish the sentence "it must be ..."."""
    accepts: Callable[[Any], bool]
    convert: Callable[[Any, str], Any]

    def read(self, value: Any, where: str) -> Any:
        """`where` is the value's path, such as `wait.timeout`; it is empty for a whole body."""
        if not self.accepts(value):
            raise Invalid(f"{_subject(where)} must be {self.expected}")
        return self.convert(value, where)


def reader_for(kind: Any) -> Reader:
    """Raises TypeError for a type that JSON cannot express."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind in _SCALARS:
        return _SCALARS[kind]
    if origin is Literal:
        return _literal(arguments)
    if origin in (Union, UnionType):
        return _union([reader_for(member) for member in arguments])
    if origin in (list, Sequence) or (origin is tuple and arguments[1:] == (...,)):
        return _array(list if origin is list else tuple, reader_for(arguments[0]))
    if origin in (dict, Mapping) and arguments[0] is str:
        return _mapping(reader_for(arguments[1]))
    if attrs.has(kind):
        return record_reader(kind, reader_for, "field")
    raise TypeError(f"{kind!r} cannot be read from JSON")


def record_reader(cls: type, field_reader: Callable[[Any], Reader], noun: str) -> Reader:
    """Reads an attrs class. `noun` is what its fields are called in an error."""
    hints = get_type_hints(cls)
    fields = [field for field in attrs.fields(cls) if field.init]
    readers = {field.alias: field_reader(hints[field.name]) for field in fields}
    required = [field.alias for field in fields if field.default is attrs.NOTHING]

    def convert(value: dict[str, Any], where: str) -> Any:
        arguments = {}
        for name, item in value.items():
            if name not in readers:
                raise _unknown(noun, where, name, readers)
            if item is not None or name in required:
                arguments[name] = readers[name].read(item, _below(where, name))
        for name in required:
            if name not in arguments:
                raise Invalid(f"the {noun} {_quoted(_below(where, name))} is required")
        try:
            return cls(**arguments)
        except ValueError as error:
            # attrs' own validators follow their message with further arguments.
            raise Invalid(str(error.args[0] if error.args else error)) from error

    return Reader("a JSON object", _is(dict), convert)


def _is(*kinds: type) -> Callable[[Any], bool]:
    return lambda value: type(value) in kinds


def _unchanged(value: Any, where: str) -> Any:
    return value


def _text(value: str, where: str) -> str:
    if not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            raise Invalid(f"{_subject(where)} is not valid Unicode: a lone surrogate") from None
    return value


def _number(value: float, where: str) -> float:
    if type(value) is int and value not in _INTEGERS:
        raise Invalid(f"{_subject(where)} is out of range: an integer has at most 64 bits")
    if not math.isfinite(value):
        raise Invalid(f"{_subject(where)} must be a finite number")
    return value


def _anything(value: Any, where: str, depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise Invalid(f"{_subject(where)} is nested more than {MAX_DEPTH} deep")
    if type(value) is str:
        _text(value, where)
    elif type(value) in (int, float):
        _number(value, where)
    elif type(value) is list:
        for item in value:
            _anything(item, where, depth + 1)
    elif type(value) is dict:
        for key, item in value.items():
            _text(key, where)
            _anything(item, where, depth + 1)
    return value


_SCALARS: dict[Any, Reader] = {
    str: Reader("a string", _is(str), _text),
    int: Reader("an integer", _is(int), _number),
    float: Reader("a number", _is(int, float), _number),
    bool: Reader("true or false", _is(bool), _unchanged),
    NoneType: Reader("null", _is(NoneType), _unchanged),
    Any: Reader("a JSON value", lambda value: True, _anything),
    object: Reader("a JSON value", lambda value: True, _anything),
}


def _literal(choices: tuple[Any, ...]) -> Reader:
    typed = [(type(choice), choice) for choice in choices]
    expected = " or ".join(repr(choice) for choice in choices)
    return Reader(expected, lambda value: (type(value), value) in typed, _unchanged)


def _union(members: list[Reader]) -> Reader:
    def convert(value: Any, where: str) -> Any:
        reasons = []
        for member in members:
            if member.accepts(value):
                try:
                    return member.convert(value, where)
                except Invalid as error:
                    reasons.append(error)
        if len(reasons) == 1:
            raise reasons[0]
        raise Invalid("; or ".join(dict.fromkeys(map(str, reasons))))

    forms = dict.fromkeys(member.expected for member in members if member.expected != "null")
    return Reader(
        " or ".join(forms), lambda value: any(each.accepts(value) for each in members), convert
    )


def _array(collect: Callable[[list[Any]], Any], item: Reader) -> Reader:
    def convert(value: list[Any], where: str) -> Any:
        return collect([item.read(each, f"{where}[{index}]") for index, each in enumerate(value)])

    return Reader("an array", _is(list), convert)


def _mapping(item: Reader) -> Reader:
    def convert(value: dict[str, Any], where: str) -> dict[str, Any]:
        return {
            _text(key, where): item.read(each, _below(where, key[:_QUOTED_LENGTH]))
            for key, each in value.items()
        }

    return Reader("a JSON object", _is(dict), convert)


def _unknown(noun: str, where: str, name: str, known: Collection[str]) -> Invalid:
    message = f"unknown {noun} {_quoted(_below(where, name))}"
    for nearest in difflib.get_close_matches(name[:_QUOTED_LENGTH], known, n=1):
        return Invalid(f"{message}; did you mean {_quoted(_below(where, nearest))}?")
    return Invalid(f"{message}; the known ones are {', '.join(known)}" if known else message)


def _below(where: str, name: str) -> str:
    return f"{where}.{name}" if where else name


def _subject(where: str) -> str:
    return _quoted(where) if where else "the request body"


def _quoted(name: str) -> str:
    return repr(name if len(name) <= _QUOTED_LENGTH else name[:_QUOTED_LENGTH] + "...")
