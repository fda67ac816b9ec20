"""The hub's protocol: reading what peers send, and writing what they are sent. Pure."""

from typing import Any

import orjson
from attrs import field, frozen

from mjolnir.model.errors import Invalid
from mjolnir.notify.notices import one_line
from mjolnir.protocol import Json

VERSION = 1
STREAM_PATH = "/api/v1/sessions/stream"
LONGEST_HELLO, LONGEST_FRAME = 2**13, 2**22
LONGEST_ID, LONGEST_LABEL = 256, 80
MOST_AGENTS = 256

# Close codes.
MALFORMED, UNAUTHORIZED, ID_TAKEN, TOO_SLOW, REPLACED, TOO_MUCH = 4400, 4401, 4403, 4408, 4409, 4413

_DEEPEST = 32
_SESSION_MESSAGES = ("session_created", "session_updated", "session_deleted")


@frozen
class Hello:
    """`daemon_id` is None for a client."""

    token: str = field(repr=False)
    daemon_id: str | None = None
    daemon_label: str = ""
    daemon_key: str = field(default="", repr=False)


@frozen
class DaemonSnapshot:
    sessions: list[Json]
    agents: list[Json]


@frozen
class Push:
    """`session` is None for a message that is about no one session's state."""

    message: Json
    session: Json | None


def parse(text: str) -> Hello | DaemonSnapshot | Push | None:
    """None for a frame to pass over, such as a later version's. Raises only `Invalid`."""
    try:
        frame = orjson.loads(text)
    except orjson.JSONDecodeError:
        raise Invalid("a frame must be JSON") from None
    kind = _text(_object(frame, "a frame"), "type")
    if kind == "hello":
        return _hello(frame)
    if kind == "daemon_snapshot":
        _check_depth(frame)
        return _snapshot(frame)
    if kind == "push":
        _check_depth(frame)
        return _push(_object(frame.get("msg"), "msg"))
    return None


def write(kind: str, **fields: object) -> str:
    return orjson.dumps({"type": kind, **fields}).decode()


def _hello(frame: Json) -> Hello:
    version = frame.get("protocol_version")
    if type(version) is not int or version < VERSION:
        raise Invalid(f"protocol_version must be {VERSION} or later")
    token, role = _optional_text(frame, "token"), _text(frame, "role")
    if role == "client":
        return Hello(token)
    if role != "daemon":
        raise Invalid("role must be daemon or client")
    daemon_id = _text(frame, "daemon_id")
    label = one_line(_optional_text(frame, "daemon_label") or daemon_id, LONGEST_LABEL)
    return Hello(token, daemon_id, label, _optional_text(frame, "daemon_key"))


def _snapshot(frame: Json) -> DaemonSnapshot:
    agents = _array(frame, "agents")
    if len(agents) > MOST_AGENTS:
        raise Invalid(f"a daemon has at most {MOST_AGENTS} agents")
    for agent in agents:
        _text(_object(agent, "an agent"), "name")
    return DaemonSnapshot([_session(each) for each in _array(frame, "sessions")], agents)


def _push(message: Json) -> Push | None:
    kind = _text(message, "type")
    if kind == "focus_requested":
        return None
    if kind not in _SESSION_MESSAGES:
        return Push(message, None)
    return Push(message, _session(message.get("session"), has_state=kind != "session_deleted"))


def _session(value: object, has_state: bool = True) -> Json:
    session = _object(value, "a session")
    _text(session, "session_id")
    if has_state:
        _text(session, "state")
    for name in ("parent_session_id", "project_name"):
        _optional_text(session, name)
    return session


def _check_depth(frame: Json) -> None:
    level: list[Any] = [frame]
    for _ in range(_DEEPEST):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if type(outer) is dict else outer)
            if type(inner) in (dict, list)
        ]
        if not level:
            return
    raise Invalid(f"a frame is nested at most {_DEEPEST} deep")


def _object(value: object, what: str) -> Json:
    if not isinstance(value, dict):
        raise Invalid(f"{what} must be an object")
    return value


def _array(fields: Json, name: str) -> list[Any]:
    value = fields.get(name)
    if not isinstance(value, list | None):
        raise Invalid(f"{name} must be an array")
    return value or []


def _text(fields: Json, name: str) -> str:
    if not 0 < len(text := _optional_text(fields, name)) <= LONGEST_ID:
        raise Invalid(f"{name} must be 1 to {LONGEST_ID} characters")
    return text


def _optional_text(fields: Json, name: str) -> str:
    value = fields.get(name)
    if not isinstance(value, str | None):
        raise Invalid(f"{name} must be a string")
    return value or ""
