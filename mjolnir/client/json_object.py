"""JSON whose keys read as attributes, which stands in for a shape in `mj` and the dashboard."""

import json
from operator import itemgetter
from typing import Any, TypeVar, cast

T = TypeVar("T")

# What a field that a reply leaves out stands for, where that is not None.
OMITTED_VALUES = {
    "conflicts": (),
    "launch_failed": False,
    "pending_elicitations": (),
    "queue_version": 0,
    "running_commands": (),
    "unsent_prompts": 0,
}


class JsonObject(dict[str, Any]):
    """It keeps the fields that it does not know. Made from keywords, it drops any that is None."""

    def __init__(self, parsed: Any = (), /, **fields: object) -> None:
        super().__init__(parsed, **given(**fields))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self.get(name, OMITTED_VALUES.get(name))


class _Page(JsonObject):
    """A reply with the field `items`, which a dictionary's method of that name would hide."""

    items: Any = property(itemgetter("items"))


def read(body: bytes, shape: type[T]) -> T:
    """A reply. `shape` tells mypy its fields, and nothing is checked when this runs."""
    reply = json.loads(body or b"{}", object_hook=JsonObject)
    return cast(T, _Page(reply) if "items" in reply else reply)


def as_dict(shaped: object) -> dict[str, Any]:
    """The same object, for code that takes all of its fields whatever they are."""
    assert isinstance(shaped, dict)
    return shaped


def merged(shaped: T, changes: T) -> T:
    """A request with the fields of both."""
    return cast(T, JsonObject(as_dict(shaped) | as_dict(changes)))


def if_set(option: T | None) -> T:
    """An option as a request's field. One that is off is not sent, so its default applies."""
    return cast(T, None if option is False or option == () else option)


def given(**fields: object) -> dict[str, Any]:
    """The fields that are not None."""
    return {name: value for name, value in fields.items() if value is not None}
