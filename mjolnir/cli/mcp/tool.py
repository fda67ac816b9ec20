"""A tool is a function. Its docstring and annotations are what a model is told of it."""

import inspect
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, get_args, get_origin

from mjolnir.cli.display.output import Failure
from mjolnir.protocol import Json

_TYPES = {str: "string", int: "integer", bool: "boolean", dict: "object", list: "array"}


class Unsuccessful(Exception):
    """The call was made, and `result` tells of a failure."""

    def __init__(self, result: Json) -> None:
        self.result = result


class _Parameter(NamedTuple):
    kind: type
    choices: tuple[str, ...]
    description: str
    default: Any

    @classmethod
    def of(cls, parameter: inspect.Parameter) -> "_Parameter":
        """From `Annotated[T, description]`, where T may be a `Literal` or allow None."""
        hint, description = get_args(parameter.annotation)
        if type(None) in get_args(hint):
            hint = get_args(hint)[0]
        if get_origin(hint) is Literal:
            return cls(str, get_args(hint), description, parameter.default)
        return cls(get_origin(hint) or hint, (), description, parameter.default)

    @property
    def is_required(self) -> bool:
        return self.default is inspect.Parameter.empty

    @property
    def schema(self) -> Json:
        schema: Json = {"type": _TYPES[self.kind], "description": self.description}
        if self.kind is list:
            schema["items"] = {"type": "string"}
        if self.choices:
            schema["enum"] = self.choices
        if not self.is_required and self.default is not None:
            schema["default"] = self.default
        return schema

    def problem_with(self, value: object) -> str | None:
        if value is None:
            return "is required" if self.is_required else None
        if type(value) is not self.kind:
            return f"must be of the type {_TYPES[self.kind]}"
        if isinstance(value, list) and not all(isinstance(each, str) for each in value):
            return "must hold only strings"
        if self.choices and value not in self.choices:
            return f"must be one of {', '.join(self.choices)}"
        return None


class McpTool:
    def __init__(self, function: Callable[..., Json], read_only: bool) -> None:
        self.name = function.__name__
        self._function = function
        self._read_only = read_only
        parameters = inspect.signature(function).parameters
        self._parameters = {name: _Parameter.of(each) for name, each in parameters.items()}

    @property
    def definition(self) -> Json:
        return {
            "name": self.name,
            "description": " ".join((self._function.__doc__ or "").split()),
            "inputSchema": {
                "type": "object",
                "properties": {name: each.schema for name, each in self._parameters.items()},
                "required": [name for name, each in self._parameters.items() if each.is_required],
                "additionalProperties": False,
            },
            "annotations": {"readOnlyHint": self._read_only},
        }

    def call(self, arguments: Json) -> Json:
        """A null stands for an argument that was left out."""
        if unknown := arguments.keys() - self._parameters.keys():
            known = ", ".join(self._parameters) or "none"
            raise Failure(f"there is no argument `{min(unknown)}`; {self.name} takes: {known}")
        for name, parameter in self._parameters.items():
            if problem := parameter.problem_with(arguments.get(name)):
                raise Failure(f"`{name}` {problem}")
        return self._function(**{k: v for k, v in arguments.items() if v is not None})
