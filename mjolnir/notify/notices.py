"""Which changes of a session are worth a notice, and its text. Pure."""

import hashlib
import re
from collections.abc import Mapping
from typing import Any, Literal, TypeVar

from attrs import frozen

from mjolnir.config.features import Occasion
from mjolnir.store.notifications import Mark

T = TypeVar("T")

_NAME_LENGTH, _BODY_LENGTH = 60, 300
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_VERBS = {"waiting": "needs you", "failed": "failed", "finished": "finished"}


@frozen
class Notice:
    event: Occasion | Literal["test"]
    title: str
    body: str
    machine: str = ""
    session_id: str = ""
    managed: bool = False
    daemon_id: str | None = None


TEST = Notice("test", "Mjolnir", "Notifications are working.")


@frozen
class SessionSummary:
    """As much of a session as a notice needs."""

    session_id: str
    mark: Mark
    is_quiet: bool
    name: str
    words: str
    managed: bool

    @classmethod
    def of(cls, session: Mapping[str, Any]) -> "SessionSummary":
        """From the monitor API's JSON, in which only `session_id` and `state` can be relied on."""
        state, managed = session["state"], _get(session, "managed", False)
        metrics: dict[str, Any] = _get(session, "metrics", {})
        error: dict[str, Any] = _get(metrics, "session_error", {})
        words = _get(metrics, "last_assistant_text", "")
        if state == "waiting":
            words = _question(metrics) or words
        elif state == "error":
            words = _get(error, "message", "")
        is_quiet = (
            _get(session, "quiet", bool(session.get("parent_session_id")) and state != "waiting")
            or (state == "ready" and _get(metrics, "last_was_user_interrupt", False))
            or (state == "error" and error.get("phase") == "retrying")
        )
        # A watched session's question may arrive after its state, and is then no second question.
        asked = _digest(words) if managed and state == "waiting" else ""
        turns = min(max(_get(metrics, "completed_turns", 0), 0), 2**53)
        names = (_get(session, key, "") for key in ("title", "project_name", "adapter"))
        return cls(
            session["session_id"],
            Mark(state, turns, "quiet" if is_quiet else asked),
            is_quiet,
            next(filter(None, names), "A session")[: 2 * _NAME_LENGTH],
            words[: 2 * _BODY_LENGTH],
            managed,
        )

    def notice(self, occasion: Occasion, machine: str, daemon_id: str | None) -> Notice:
        where = one_line(machine, _NAME_LENGTH)
        title = f"{one_line(self.name, _NAME_LENGTH)} {_VERBS[occasion]} on {where}"
        body = one_line(self.words, _BODY_LENGTH)
        return Notice(occasion, title, body, where, self.session_id, self.managed, daemon_id)


def occasion_of(told: Mark | None, now: SessionSummary, has_worked: bool) -> Occasion | None:
    """`has_worked` is whether it has been seen working since `told`."""
    mark = now.mark
    has_worked = has_worked or (told is not None and told.state == "working")
    if now.is_quiet or (mark == told and not has_worked):
        return None
    if mark.state == "waiting":
        return "waiting"
    if mark.state == "error":
        return "failed"
    has_ended_a_turn = has_worked or (told is not None and mark.turns > told.turns)
    return "finished" if mark.state == "ready" and has_ended_a_turn else None


def one_line(text: str, length: int) -> str:
    line = " ".join(_UNPRINTABLE.sub(" ", text).split())
    return line if len(line) <= length else line[: length - 1] + "…"


def _question(metrics: Mapping[str, Any]) -> str:
    tools: list[object] = _get(metrics, "last_open_tool_names", [])
    names = dict.fromkeys(each for each in tools[:8] if isinstance(each, str))
    permission = f"May it use {', '.join(names)}?" if names else ""
    return _get(metrics, "question_headline", "") or permission


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _get(fields: Mapping[str, Any], name: str, otherwise: T) -> T:
    value = fields.get(name)
    return value if isinstance(value, type(otherwise)) else otherwise
