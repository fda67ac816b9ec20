"""JSON Schema for the types that `structuring` reads and `rendering` writes."""

from collections.abc import Iterator, Mapping, Sequence
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import attrs

from mjolnir.shapes.annotations import is_omittable, json_name, members, unwrapped

Schema = dict[str, Any]

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}


def _described(cls: type) -> Schema:
    """The class's own docstring, as one line."""
    text = " ".join((vars(cls).get("__doc__") or "").split())
    return {"description": text} if text else {}


class Schemas:
    """`named` collects a schema for each attrs class that has been referred to."""

    def __init__(self) -> None:
        self.named: dict[str, Schema] = {}
        self._names: dict[tuple[type, bool], str] = {}

    def of(self, kind: Any, *, reading: bool = False) -> Schema:
        """Raises TypeError for a type that JSON cannot express."""
        kind, _ = unwrapped(kind)
        origin, arguments = get_origin(kind), get_args(kind)
        if kind in (Any, object):
            return {}
        if kind in _SCALARS:
            return {"type": _SCALARS[kind]}
        if origin is Literal:
            return {"type": _SCALARS[type(arguments[0])], "enum": list(arguments)}
        if origin in (Union, UnionType):
            return self._any_of(arguments, reading)
        if origin in (list, tuple, Sequence):
            return {"type": "array", "items": self.of(arguments[0], reading=reading)}
        if origin in (dict, Mapping):
            values = self.of(arguments[1], reading=reading)
            return {"type": "object", "additionalProperties": values or True}
        if attrs.has(kind):
            return {"$ref": f"#/components/schemas/{self._name(kind, reading)}"}
        raise TypeError(f"{kind!r} cannot be described as JSON")

    def accepted_fields(self, cls: type) -> Iterator[tuple[str, Schema, bool]]:
        """The name of each field that a request can set, its schema, and whether it must."""
        hints = get_type_hints(cls, include_extras=True)
        for field in attrs.fields(cls):
            if field.init:
                schema = self._not_null(hints[field.name], reading=True)
                schema |= getattr(field.validator, "keywords", {})
                if isinstance(field.default, str | int):
                    schema["default"] = field.default
                yield field.alias, schema, field.default is attrs.NOTHING

    def _name(self, cls: type, reading: bool) -> str:
        if (cls, reading) not in self._names:
            name = cls.__name__
            while name in self.named:
                name = cls.__module__.rpartition(".")[2].title() + name
            # Named before it is described, since a class may refer to itself.
            self._names[cls, reading] = name
            schema = self.named[name] = {"type": "object", **_described(cls)}
            schema |= self._request(cls) if reading else self._reply(cls)
        return self._names[cls, reading]

    def _request(self, cls: type) -> Schema:
        """Unknown fields are refused, and null stands for leaving a field out."""
        fields = list(self.accepted_fields(cls))
        return {
            "properties": {
                name: schema if required else {"anyOf": [schema, {"type": "null"}]}
                for name, schema, required in fields
            },
            "required": [name for name, _, required in fields if required],
            "additionalProperties": False,
        }

    def _reply(self, cls: type) -> Schema:
        """Left open, because a later release may add fields."""
        hints, fields = get_type_hints(cls, include_extras=True), attrs.fields(cls)
        required = [json_name(field) for field in fields if not is_omittable(field)]
        properties = {
            json_name(field): (self._not_null if is_omittable(field) else self.of)(
                hints[field.name]
            )
            for field in fields
        }
        return {"properties": properties, "required": required}

    def _not_null(self, kind: Any, *, reading: bool = False) -> Schema:
        return self._any_of([each for each in members(kind) if each is not NoneType], reading)

    def _any_of(self, kinds: Sequence[Any], reading: bool) -> Schema:
        schemas = [self.of(kind, reading=reading) for kind in kinds]
        return schemas[0] if len(schemas) == 1 else {"anyOf": schemas}
