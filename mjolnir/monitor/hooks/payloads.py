"""What each agent's hook payloads say. An event that is not known says nothing."""

import os
from collections.abc import Callable, Iterator, Mapping

from attrs import frozen

from mjolnir.model.errors import Invalid
from mjolnir.model.quota import Quota, QuotaWindow
from mjolnir.monitor import events
from mjolnir.monitor.adapters.fields import Fields
from mjolnir.monitor.adapters.markers import estimates_in
from mjolnir.monitor.interfaces import HookReport

_Events = Iterator[events.AgentEvent]

_ASKED = events.PermissionAsked(by_hook=True)
_ANSWERED = events.PermissionAnswered(by_hook=True)
_BLOCKING_TOOLS = ("AskUserQuestion", "ExitPlanMode")
PROMPTS = (
    "permission_prompt",
    "worker_permission_prompt",
    "elicitation_dialog",
    "elicitation_url_dialog",
)
ENDS_OF_FORMS = ("elicitation_response", "elicitation_complete")
_WINDOW_MINUTES = {"five_hour": 5 * 60, "seven_day": 7 * 24 * 60}


def _path(body: Fields) -> str | None:
    return body.text("transcript_path") or None


def _nothing(body: Fields) -> None:
    return None


@frozen
class Receiver:
    adapter: str
    read: Callable[[Fields, float], _Events]
    path_in: Callable[[Fields], str | None] = _path
    id_in: Callable[[Fields], str | None] = _nothing
    permission: str = "hooks"

    def report(self, body: Fields, now: float) -> HookReport:
        path = self.path_in(body)
        session_id = None if path else self.id_in(body) or None
        if not (path or session_id) and self.path_in is not _nothing:
            raise Invalid("the field 'transcript_path' is required")
        return HookReport(self.adapter, tuple(self.read(body, now)), path, session_id)


def _stopped(last_message: str = "") -> _Events:
    yield _ANSWERED
    if last_message:
        yield events.Said(last_message)
    yield events.TurnFinished()


def _claude(body: Fields, now: float) -> _Events:
    """Codex and Copilot use the same names."""
    # A sub-agent's hooks name its parent's transcript.
    caller = events.Caller(body.text("agent_id")[:200], body.text("tool_name")[:200])
    asked = events.PermissionAsked(by_hook=True, caller=caller)
    answered = events.PermissionAnswered(by_hook=True, caller=caller)
    match body.text("hook_event_name"):
        case "PermissionRequest":
            yield asked
        case "PreToolUse":
            for text in _strings(body.get("tool_input")):
                yield from estimates_in(text, now)
            if body.text("tool_name") in _BLOCKING_TOOLS:
                yield asked
        case "PostToolUse" | "PostToolUseFailure":
            yield answered
            # One sub-agent can be stopped while its parent goes on.
            if body.flag("is_interrupt") and not caller.agent:
                yield events.Interrupted(call=body.text("tool_use_id"))
        case "PreCompact" if body.text("trigger") == "manual":
            yield events.CompactionBegan()
        case "Stop":
            yield from _stopped(body.text("last_assistant_message"))
        case "Notification":
            meanings = {"idle_prompt": events.WentIdle(), **dict.fromkeys(PROMPTS, asked)}
            meanings |= dict.fromkeys(ENDS_OF_FORMS, answered)
            yield from filter(None, [meanings.get(body.text("notification_type"))])


def _strings(value: object) -> Iterator[str]:
    unseen = [value]
    while unseen:
        match unseen.pop():
            case str(text):
                yield text
            case dict(members):
                unseen.extend(reversed(members.values()))
            case list(items):
                unseen.extend(reversed(items))


def _statusline(body: Fields, now: float) -> _Events:
    windows = tuple(
        QuotaWindow(used, minutes, body.whole("rate_limits", name, "resets_at"))
        for name, minutes in _WINDOW_MINUTES.items()
        if (used := body.number("rate_limits", name, "used_percentage")) is not None
    )
    if windows:
        yield events.QuotaRead(Quota(windows, int(now)), at=now)


def _gemini(body: Fields, now: float) -> _Events:
    match body.text("hook_event_name"):
        case "Notification" if body.text("notification_type") == "ToolPermission":
            yield _ASKED
        case "AfterTool":
            yield _ANSWERED
        case "AfterAgent":
            yield from _stopped(body.text("prompt_response"))


def _kiro(body: Fields, now: float) -> _Events:
    match body.text("hook_event_name"):
        case "postToolUse":
            yield _ANSWERED
        case "stop":
            yield from _stopped(body.text("assistant_response"))


def _vibe(body: Fields, now: float) -> _Events:
    if body.text("hook_event_name") in ("post_agent", "post_agent_turn"):
        yield from _stopped()


def _pi(body: Fields, now: float) -> _Events:
    if body.text("hook_event_name") == "agent_settled":
        yield from _stopped()


def _opencode(body: Fields, now: float) -> _Events:
    match body.text("hook_event_name"):
        case "permission.asked":
            yield _ASKED
        case "permission.replied":
            yield _ANSWERED
        case "session.idle":
            yield from _stopped()


def _hermes(body: Fields, now: float) -> _Events:
    match body.text("hook_event_name"):
        case "pre_approval_request":
            yield _ASKED
        case "post_approval_response":
            yield _ANSWERED
        case "on_session_end":
            yield from _stopped()


def _antigravity(body: Fields, now: float) -> _Events:
    """Its payload does not name the event."""
    if body.text("hook_event_name") in ("", "Stop") and body.get("fullyIdle") is not False:
        yield from _stopped()


def _antigravity_path(body: Fields) -> str | None:
    """It names the full log, which lies beside the one that is watched."""
    path = body.text("transcriptPath") or _path(body)
    return path and os.path.join(os.path.dirname(path), "transcript.jsonl")


def _session_id(body: Fields) -> str:
    return body.text("session_id")


def _hermes_id(body: Fields) -> str:
    return _session_id(body) or body.text("extra", "session_key")


# By their paths below /api/v1/hooks/.
RECEIVERS: Mapping[str, Receiver] = {
    "claudecode": Receiver("claude-code", _claude),
    "claudecode/statusline": Receiver("claude-code", _statusline, permission="statusline"),
    "codex": Receiver("codex", _claude),
    "copilot": Receiver("copilot", _claude, id_in=lambda b: b.text("sessionId") or _session_id(b)),
    "gemini-cli": Receiver("gemini-cli", _gemini),
    "mistral-vibe": Receiver("mistral-vibe", _vibe),
    "kiro-cli": Receiver("kiro-cli", _kiro, _nothing, _session_id),
    "pi": Receiver("pi", _pi),
    "opencode": Receiver("opencode", _opencode, _nothing, _session_id),
    "hermes": Receiver("hermes", _hermes, _nothing, _hermes_id),
    "antigravity": Receiver(
        "antigravity", _antigravity, _antigravity_path, lambda body: body.text("conversationId")
    ),
}
