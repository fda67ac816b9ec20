"""Values as JSON."""

import json
from collections.abc import Callable
from typing import Any

import attrs
import orjson
from cattrs.gen import make_dict_unstructure_fn, override
from cattrs.preconf.orjson import make_converter

from mjolnir.shapes.annotations import UNREAD, is_omittable, json_name, unwrapped

JSON = "application/json"

_converter = make_converter()
# orjson walks untyped values far faster, and hands back any attrs instance that it meets.
_converter.register_unstructure_hook_func(
    lambda kind: kind is Any or UNREAD in unwrapped(kind)[1], lambda value: value
)


@_converter.register_unstructure_hook_factory(attrs.has)
def _omitting_absent_fields(cls: type) -> Callable[[Any], dict[str, Any]]:
    fields: dict[str, Any] = {
        field.name: override(omit_if_default=is_omittable(field), rename=json_name(field))
        for field in attrs.fields(cls)
    }
    return make_dict_unstructure_fn(cls, _converter, **fields)


def render(value: object) -> bytes:
    """An attrs field whose default is None is left out while it is None."""
    try:
        return orjson.dumps(value, default=_converter.unstructure)
    except orjson.JSONEncodeError:
        # Agents send lone surrogates, huge integers and deep nesting, which orjson refuses.
        text = json.dumps(
            value, default=_converter.unstructure, ensure_ascii=False, separators=(",", ":")
        )
        return text.encode(errors="replace")
