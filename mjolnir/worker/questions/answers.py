"""Checking an answer against its elicitation. An error never repeats what was answered."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError
from mjolnir.protocol.json_values import as_number
from mjolnir.worker.questions.forms import CHOICE

_KEPT_CHARACTERS = 8000
_DATE = r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"
_TIME = r"([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?([Zz]|[+-]\d\d:\d\d)"
_FORMATS = {
    "email": r"[^@\s]+@[^@\s]+",
    "uri": r"[A-Za-z][A-Za-z0-9+.-]*:\S+",
    "date": _DATE,
    "date-time": f"{_DATE}[Tt ]{_TIME}",
}


def result_for(request: Json, action: object, content: object = None) -> Json:
    """What to send the agent. An answer that does not fit is a WireError."""
    if action not in ("accept", "decline", "cancel"):
        raise WireError("invalid", "The action must be accept, decline or cancel.")
    if content is not None and not isinstance(content, dict):
        raise WireError("invalid", "The content must be an object.")
    if content and action != "accept":
        raise WireError("invalid", "Only the action accept takes content.")
    if "tool_permission" in request:
        return {"outcome": _permission(request, action, content or {})}
    if action != "accept":
        return {"action": action}
    return {"action": action, "content": _checked(request["fields"], content or {})}


def in_words(request: Json, result: Json) -> str:
    """An accepted answer, for the transcript. A secret field's value is left out."""
    fields = request["fields"]
    if "tool_permission" in request:
        return _shown(fields[0], result["outcome"]["optionId"])
    content, lines = result["content"], []
    secrets = {field["id"] for field in fields if field["secret"]}
    for field in (each for each in fields if each["id"] in content):
        is_secret = secrets & {field["id"], field.get("custom_answer_for")}
        shown = "(secret, not kept)" if is_secret else _shown(field, content[field["id"]])
        lines.append(shown if len(fields) == 1 else f"{field['title']}: {shown}")
    text = "\n".join(lines)
    return text if len(text) <= _KEPT_CHARACTERS else text[:_KEPT_CHARACTERS] + "…"


def _shown(field: Json, value: Any) -> str:
    if field["kind"] == "boolean":
        return "yes" if value else "no"
    titles = {option["value"]: option["title"] for option in field.get("options", ())}
    chosen = value if isinstance(value, list) else [value]
    return ", ".join(str(titles.get(each, each)) for each in chosen)


def option_of_kind(request: Json, kind: str) -> str | None:
    """A permission request's option. Ids and order differ between agents, and kinds do not."""
    options = request["fields"][0]["options"]
    return next((option["value"] for option in options if option["kind"] == kind), None)


def _permission(request: Json, action: object, content: Json) -> Json:
    choice = None
    if action == "accept":
        content = content or {CHOICE: option_of_kind(request, "allow_once")}
        choice = _checked(request["fields"], content)[CHOICE]
    elif action == "decline":
        choice = option_of_kind(request, "reject_once")
    if choice is None:
        return {"outcome": "cancelled"}
    return {"outcome": "selected", "optionId": choice}


def _checked(fields: list[Json], content: Json) -> Json:
    ids = [field["id"] for field in fields]
    if unknown := [name for name in content if name not in ids]:
        raise WireError("invalid", f"The request has no field {unknown[0]!r}. It has {ids}.")
    checked = {}
    for field in fields:
        value = content.get(field["id"])
        if value is None:
            problem = "is required" if field["required"] else None
        elif not (problem := _PROBLEMS[field["kind"]](field, value)):
            checked[field["id"]] = int(value) if field["kind"] == "integer" else value
        if problem:
            raise WireError("invalid", f"The field {field['id']!r} {problem}.")
    return checked


def _text(field: Json, value: Any) -> str | None:
    if not isinstance(value, str):
        return "must be a string"
    if bound := _broken_bound(len(value), field.get("min_length"), field.get("max_length")):
        return f"must have {bound} characters"
    if field.get("format") in _FORMATS and not re.fullmatch(_FORMATS[field["format"]], value):
        return f"must be in the format {field['format']}"
    # A pattern that only JavaScript can read is left to the agent.
    with suppress(re.error, OverflowError, RecursionError):
        if "pattern" in field and not re.search(field["pattern"], value):
            return f"must match {field['pattern']}"
    return None


def _single_select(field: Json, value: Any) -> str | None:
    return None if value in _values(field) else f"must be one of {_values(field)}"


def _multi_select(field: Json, value: Any) -> str | None:
    allowed = _values(field)
    if not isinstance(value, list) or any(item not in allowed for item in value):
        return f"must be a list drawn from {allowed}"
    if len(set(value)) < len(value):
        return "must not repeat a choice"
    bound = _broken_bound(len(value), field.get("min_items"), field.get("max_items"))
    return bound and f"must have {bound} choices"


def _boolean(field: Json, value: Any) -> str | None:
    return None if isinstance(value, bool) else "must be true or false"


def _number(field: Json, value: Any) -> str | None:
    if as_number(value) is None:
        return "must be a number"
    if field["kind"] == "integer" and value != int(value):
        return "must be a whole number"
    bound = _broken_bound(value, field.get("minimum"), field.get("maximum"))
    return bound and f"must be {bound}"


def _values(field: Json) -> list[str]:
    return [option["value"] for option in field["options"]]


def _broken_bound(amount: float, least: float | None, most: float | None) -> str | None:
    if least is not None and amount < least:
        return f"at least {least}"
    if most is not None and amount > most:
        return f"at most {most}"
    return None


_PROBLEMS: dict[str, Callable[[Json, Any], str | None]] = {
    "text": _text,
    "single_select": _single_select,
    "multi_select": _multi_select,
    "boolean": _boolean,
    "integer": _number,
    "number": _number,
}
