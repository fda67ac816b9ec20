"""Annotations for what a type alone cannot say of a route or a field."""

from collections.abc import Callable
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

from attrs import Attribute, frozen

_Validator = TypeVar("_Validator", bound=Callable[..., None])
_T = TypeVar("_T")

# The metadata of a field that a reply leaves out while it has its default, as it does any None.
OMITTED = {"omitted": True}

UNREAD = "unread"
# JSON of this shape that the daemon passes on as it was stored, without building the class.
Unread = Annotated[_T, UNREAD]


def unread(stored: object) -> Any:
    """Stored JSON, as the value of an `Unread` field."""
    return stored


def is_omittable(attribute: "Attribute[Any]") -> bool:
    return attribute.default is None or attribute.metadata == OMITTED


@frozen
class Status:
    """The status of this kind of reply, in place of its route's."""

    code: int


@frozen
class Media:
    """A content type that a reply may have, and its shape if that is JSON."""

    content_type: str
    kind: Any = None


@frozen
class Header:
    """A header that a reply may carry or, on the `request` parameter, that a handler reads."""

    name: str
    description: str


@frozen
class Sends:
    """Frames that an event stream may hold, and the shape of their data."""

    events: tuple[str, ...]
    kind: Any


def keywords(**schema: object) -> Callable[[_Validator], _Validator]:
    """State what a field's validator enforces, in JSON Schema's words."""

    def mark(validator: _Validator) -> _Validator:
        vars(validator)["keywords"] = schema
        return validator

    return mark


def members(kind: Any) -> tuple[Any, ...]:
    return get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)


def unwrapped(kind: Any) -> tuple[Any, tuple[Any, ...]]:
    """A type, and what it is annotated with."""
    return (get_args(kind)[0], get_args(kind)[1:]) if get_origin(kind) is Annotated else (kind, ())


def json_name(field: "Attribute[Any]") -> str:
    """A field whose name Python reserves ends in an underscore."""
    return field.name.removesuffix("_")
