"""Structuring JSON into attrs classes with cattrs, strictly, with errors that name the field."""

import difflib
import math
from collections.abc import Callable, Mapping, Sequence
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

import attrs
from cattrs import Converter
from cattrs.cols import homogenous_tuple_structure_factory, mapping_structure_factory
from cattrs.dispatch import StructureHook
from cattrs.errors import ClassValidationError, ForbiddenExtraKeysError, IterableValidationError
from cattrs.gen import make_dict_structure_fn

from mjolnir.model.errors import Invalid

T = TypeVar("T")

MAX_DEPTH = 64

_QUOTED_LENGTH = 80
_SCALARS: dict[type, tuple[str, tuple[type, ...]]] = {
    str: ("a string", (str,)),
    int: ("an integer", (int,)),
    float: ("a number", (int, float)),
    bool: ("true or false", (bool,)),
}


def structure(value: object, kind: type[T], where: str = "", noun: str = "field") -> T:
    """`where` names the value in an error, and `noun` is what its fields are called there."""
    try:
        return _converter.structure(value, kind)
    except (ExceptionGroup, _BadValue) as error:
        raise _explained(error, where, noun) from None


class _BadValue(Exception):
    """Its message follows the value's name."""


class _WrongType(_BadValue):
    def __init__(self, expected: str) -> None:
        super().__init__(f"must be {expected}")
        self.expected = expected


def _explained(error: Exception, where: str, noun: str) -> Exception:
    """The first of the problems that cattrs found."""
    match error:
        case ClassValidationError():
            of_fields, of_class = error.group_exceptions()
            if of_class:
                return _explained(of_class[0], where, noun)
            return _explained(of_fields[0][0], _below(where, of_fields[0][1].name), noun)
        case IterableValidationError():
            cause, note = error.group_exceptions()[0][0]
            is_array = isinstance(note.index, int)
            item = f"{where}[{note.index}]" if is_array else _below(where, str(note.index))
            return _explained(cause, item, noun)
        case ForbiddenExtraKeysError():
            return Invalid(_unknown(min(error.extra_fields), error.cl, where, noun))
        case KeyError():
            return Invalid(f"the {noun} {_quoted(where)} is required")
        case _BadValue():
            return Invalid(f"{_quoted(where) if where else 'the request body'} {error}")
        case ValueError():
            # attrs' own validators follow their message with further arguments.
            return Invalid(str(error.args[0]))
    return error


def _unknown(name: str, cls: type, where: str, noun: str) -> str:
    message = f"unknown {noun} {_quoted(_below(where, name))}"
    known = [field.alias for field in attrs.fields(cls) if field.init]
    for nearest in difflib.get_close_matches(name[:_QUOTED_LENGTH], known, n=1):
        return f"{message}; did you mean {_quoted(_below(where, nearest))}?"
    return f"{message}; the known ones are {', '.join(known)}" if known else message


def _below(where: str, name: str) -> str:
    return f"{where}.{name}" if where else name


def _quoted(name: str) -> str:
    return repr(name if len(name) <= _QUOTED_LENGTH else name[:_QUOTED_LENGTH] + "...")


def _storable(value: Any, depth: int = 0) -> Any:
    """Refuses what JSON can hold and SQLite cannot."""
    if depth > MAX_DEPTH:
        raise _BadValue(f"is nested more than {MAX_DEPTH} deep")
    match value:
        case str() if not value.isascii() and value.encode(errors="ignore").decode() != value:
            raise _BadValue("is not valid Unicode: a lone surrogate")
        case int() if not -(2**63) <= value < 2**63:
            raise _BadValue("is out of range: an integer has at most 64 bits")
        case float() if not math.isfinite(value):
            raise _BadValue("must be a finite number")
        case list() | dict():
            for item in [*value, *value.values()] if isinstance(value, dict) else value:
                _storable(item, depth + 1)
    return value


def _only(expected: str, types: tuple[type, ...], hook: StructureHook) -> StructureHook:
    def checked(value: Any, kind: Any) -> Any:
        if type(value) not in types:
            raise _WrongType(expected)
        return hook(value, kind)

    return checked


def _record(cls: type) -> StructureHook:
    """Null stands for leaving out a field that has a default."""
    hook: StructureHook = make_dict_structure_fn(
        cls, _converter, _cattrs_forbid_extra_keys=True, _cattrs_use_alias=True
    )
    optional = {field.alias for field in attrs.fields(cls) if field.default is not attrs.NOTHING}

    def without_nulls(value: dict[str, Any], kind: Any) -> Any:
        return hook({k: v for k, v in value.items() if v is not None or k not in optional}, kind)

    return _only("a JSON object", (dict,), without_nulls)


def _literal(value: Any, kind: Any) -> Any:
    if not any(type(value) is type(choice) and value == choice for choice in get_args(kind)):
        raise _WrongType(" or ".join(map(repr, get_args(kind))))
    return value


def _union(value: Any, kind: Any) -> Any:
    """The first member whose JSON type the value has."""
    if value is None and NoneType in get_args(kind):
        return None
    expected = []
    for member in (each for each in get_args(kind) if each is not NoneType):
        try:
            return _converter.structure(value, member)
        except _WrongType as error:
            expected.append(error.expected)
    raise _WrongType(" or ".join(dict.fromkeys(expected)))


def _made_from(*origins: object) -> Callable[[Any], bool]:
    return lambda kind: get_origin(kind) in origins


# Left alone, cattrs reads "5" as 5, true as 1, and a string as an array of its letters.
_converter = Converter()
for _scalar, _accepted in _SCALARS.items():
    _converter.register_structure_hook(_scalar, _only(*_accepted, lambda each, _: _storable(each)))
_converter.register_structure_hook_func(
    lambda kind: kind in (Any, object), lambda value, _: _storable(value)
)
_converter.register_structure_hook_func(_made_from(Literal), _literal)
_converter.register_structure_hook_func(_made_from(Union, UnionType), _union)
_converter.register_structure_hook_factory(attrs.has, _record)
_converter.register_structure_hook_factory(
    _made_from(tuple, Sequence),
    lambda kind: _only("an array", (list,), homogenous_tuple_structure_factory(kind, _converter)),
)
_converter.register_structure_hook_factory(
    _made_from(dict, Mapping),
    lambda kind: _only("a JSON object", (dict,), mapping_structure_factory(kind, _converter)),
)
