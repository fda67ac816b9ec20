"""Our own values to and from JSON, for the store and for events."""

from typing import Any, TypeVar

import attrs
import orjson
from cattrs import Converter
from cattrs.gen import make_dict_unstructure_fn, override

from mjolnir.protocol.state import JournalState

T = TypeVar("T")

_converter = Converter(detailed_validation=False)
_converter.register_unstructure_hook(JournalState, JournalState.to_json)
_converter.register_structure_hook(JournalState, lambda data, _: JournalState.from_json(data))


@_converter.register_unstructure_hook_factory(attrs.has)
def _omitting_absent_fields(cls: type[Any]) -> Any:
    optional = [field.name for field in attrs.fields(cls) if field.default is None]
    overrides: dict[str, Any] = {name: override(omit_if_default=True) for name in optional}
    return make_dict_unstructure_fn(cls, _converter, **overrides)


def to_json(value: object) -> Any:
    return _converter.unstructure(value)


def from_json(data: object, cls: type[T]) -> T:
    return _converter.structure(data, cls)


def dumps(value: object) -> str:
    return orjson.dumps(to_json(value)).decode()


def loads(text: str, cls: type[T]) -> T:
    return from_json(orjson.loads(text), cls)
