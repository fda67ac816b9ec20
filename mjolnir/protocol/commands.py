"""What a well-formed command looks like."""

from __future__ import annotations

from mjolnir.protocol.frames import Json, WireError

# Kind -> field -> its type, and whether it is required. Other fields are journaled unread.
_FIELDS: dict[str, dict[str, tuple[type, bool]]] = {
    "prompt": {"text": (str, True), "queue": (bool, False), "routine": (bool, False)},
    "clear": {},
    "interrupt": {"target": (str, False), "spent_budget": (str, False)},
    "clear_queue": {},
    "barrier": {"purpose": (str, True)},
    "hold": {"purpose": (str, True), "park": (bool, False)},
    "limit": {"purpose": (str, True), "hold": (dict, False)},
    "meter": {"purpose": (str, True)},
    "shell": {"script": (str, True), "purpose": (str, False)},
    "brief": {"text": (str, True)},
    "set_config": {"key": (str, True), "value": (str, True)},
    "mail": {"text": (str, True), "wake": (bool, False)},
    "stop_task": {"task_id": (str, True)},
    "release": {"target": (str, True)},
}
_OWN_FIELDS = ("origin", "attempt", "not_before_ms")


def check_command(command: Json) -> None:
    kind = command.get("kind")
    if not isinstance(kind, str) or kind not in _FIELDS:
        raise WireError("invalid", f"This worker knows no command of kind {kind!r}.")
    if any(name in command for name in _OWN_FIELDS):
        raise WireError("invalid", f"Only the worker sets a command's {', '.join(_OWN_FIELDS)}.")
    for name, (expected, required) in {"command_id": (str, True), **_FIELDS[kind]}.items():
        value = command.get(name)
        if required and value in (None, ""):
            raise WireError("invalid", f"A command of kind {kind} needs {name}.")
        if value is not None and not isinstance(value, expected):
            raise WireError("invalid", f"A command's {name} must be a {expected.__name__}.")
