"""An agent's questions and permission requests, flattened into elicitations."""

from __future__ import annotations

from typing import Any

from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError, encode
from mjolnir.protocol.json_values import (
    as_count,
    as_list,
    as_number,
    as_object,
    as_objects,
    as_text,
    present,
)
from mjolnir.worker.questions.permissions import clipped, details, headline

PERMISSION_PREFIX = "tool-permission-"
CHOICE = "choice"

MAX_REQUEST_BYTES = 2**16
MAX_FIELDS = 32
MAX_OPTIONS = 100

_NAME_BYTES = 4000
_DEFAULT_TYPES: dict[str, tuple[type, ...]] = {
    "text": (str,),
    "single_select": (str,),
    "multi_select": (list,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
}


def form_request(token: str, params: Json) -> Json:
    """The elicitation for an `elicitation/create`. One that cannot be shown is a WireError."""
    if params.get("mode", "form") != "form":
        raise WireError("invalid", "only forms are supported")
    schema = as_object(params.get("requestedSchema"))
    properties = as_object(schema.get("properties"))
    if len(properties) > MAX_FIELDS:
        raise WireError("invalid", f"it has more than {MAX_FIELDS} fields")
    required = as_list(schema.get("required"))
    return _within_limits(
        present(
            id=f"question-{token}",
            message=as_text(params.get("message")) or "",
            title=as_text(schema.get("title")),
            description=as_text(schema.get("description")),
            fields=[_field(name, properties, name in required) for name in properties],
        )
    )


def permission_request(token: str, params: Json) -> Json:
    """The elicitation for a `session/request_permission`, whose `toolCall` is whole."""
    tool = as_object(params.get("toolCall"))
    options = [
        {
            "value": value,
            "title": clipped(as_text(option.get("name")) or value, _NAME_BYTES),
            "kind": as_text(option.get("kind")) or "other",
        }
        for option in as_objects(params.get("options"))
        if (value := as_text(option.get("optionId"))) is not None
    ]
    if not options:
        raise WireError("invalid", "it offers no options")
    field = {"id": CHOICE, "title": "Permission", "required": True, "secret": False}
    return _within_limits(
        present(
            id=PERMISSION_PREFIX + token,
            message=headline(tool),
            title="Permission request",
            description=details(tool, params),
            fields=[{**field, "kind": "single_select", "options": options}],
            tool_permission=present(
                tool_call_id=as_text(tool.get("toolCallId")),
                skip=any(option["kind"] == "reject_once" for option in options),
            ),
        )
    )


def _within_limits(request: Json) -> Json:
    if any(len(field.get("options", ())) > MAX_OPTIONS for field in request["fields"]):
        raise WireError("invalid", f"a field has more than {MAX_OPTIONS} options")
    if len(encode(request)) > MAX_REQUEST_BYTES:
        raise WireError("invalid", f"it is longer than {MAX_REQUEST_BYTES} bytes")
    return request


def _field(name: str, properties: Json, required: bool) -> Json:
    schema = as_object(properties[name])
    shape = _shape(name, schema)
    default = schema.get("default")
    secret = True in (_extension(schema, "isSecret"), schema.get("writeOnly"))
    return present(
        id=name,
        title=as_text(schema.get("title")) or name,
        description=as_text(schema.get("description")),
        required=required,
        secret=secret or schema.get("format") == "password",
        default=default if type(default) in _DEFAULT_TYPES[shape["kind"]] else None,
        **(_custom_answer(name, properties) if shape["kind"] == "text" else {}),
        **shape,
    )


def _shape(name: str, schema: Json) -> Json:
    """A field's kind, and the limits that go with that kind."""
    kind = schema.get("type", "string")
    if kind == "string" and (options := _options(schema)):
        return {"kind": "single_select", "options": options}
    if kind == "string":
        return {
            "kind": "text",
            "min_length": as_count(schema.get("minLength")),
            "max_length": as_count(schema.get("maxLength")),
            "pattern": as_text(schema.get("pattern")),
            "format": as_text(schema.get("format")),
        }
    if kind == "array" and (options := _options(as_object(schema.get("items")))):
        return {
            "kind": "multi_select",
            "options": options,
            "min_items": as_count(schema.get("minItems")),
            "max_items": as_count(schema.get("maxItems")),
        }
    if kind in ("integer", "number"):
        return {"kind": kind, **{end: as_number(schema.get(end)) for end in ("minimum", "maximum")}}
    if kind == "boolean":
        return {"kind": kind}
    name = clipped(name, _NAME_BYTES)
    raise WireError("invalid", f"the field {name!r} is of a type that forms do not have")


def _options(schema: Json) -> list[Json]:
    titled = as_objects(schema.get("oneOf") or schema.get("anyOf"))
    names = dict(enumerate(as_list(schema.get("enumNames"))))
    plain = [{"const": v, "title": names.get(i)} for i, v in enumerate(as_list(schema.get("enum")))]
    return [
        present(
            value=value,
            title=as_text(option.get("title")) or value,
            description=as_text(option.get("description")),
            preview=as_text(_extension(option, "preview")),
        )
        for option in titled or plain
        if (value := as_text(option.get("const"))) is not None
    ]


def _custom_answer(name: str, properties: Json) -> Json:
    """The choice that a text field adds to. Codex names it, and Claude adds a suffix to its id."""
    named = as_text(_extension(as_object(properties[name]), "questionId"))
    question = named or name.removesuffix("_custom")
    schema = as_object(properties.get(question))
    options = _options(schema) or _options(as_object(schema.get("items")))
    if not options:
        return {}
    other = options[-1]["value"] if _extension(schema, "isOther") is True else None
    return {"custom_answer_for": question, "custom_answer_option": other}


def _extension(schema: Json, name: str) -> Any:
    """A value from `_meta`, where each agent keeps its own under its own key."""
    sections = map(as_object, as_object(schema.get("_meta")).values())
    return next((section[name] for section in sections if name in section), None)
