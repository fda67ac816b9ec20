"""From an agent's `session/update`s, whatever they hold, to records of a known shape."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from mjolnir.harnesses.base import Harness
from mjolnir.harnesses.rate_limits import quota_windows
from mjolnir.protocol import Json
from mjolnir.protocol.json_values import (
    as_count,
    as_number,
    as_object,
    as_objects,
    as_text,
    present,
    without_nulls,
)
from mjolnir.protocol.repeated_output import without_repeats
from mjolnir.worker.acp.settings import AgentSettings
from mjolnir.worker.journal.writer import Journal

if TYPE_CHECKING:
    from mjolnir.protocol.records import ContextUsed, TextRole, ToolUpdate

COMMANDS_UPDATE = "available_commands_update"

_MOST_COMMANDS = 2000
_COMMAND_CHARACTERS = 1000
_MESSAGE_END_CHARACTERS = 4000
_SESSION_INFO_KEPT = 8
_PRINTED_CHARACTERS = 2**15
_PRINTING_TOOLS = 64
_OPEN_CALLS_KEPT = 256
_LAST_UPDATES_KEPT = 16
_ASKED_ABOUT = ("title", "kind", "content", "locations", "rawInput")
_TOOL_ENDINGS = ("completed", "failed", "cancelled")
_TOOL_TEXTS = ("title", "name", "kind", "status")
_TOOL_LISTS = ("content", "locations")


class TurnOutput:
    """What the updates of one turn say about how it is going."""

    def __init__(self) -> None:
        self.seen = False
        self.had_tools = False
        self.open_tools: set[str] = set()
        self.last_updates: dict[str, Json] = {}
        self.session_info: deque[Json] = deque(maxlen=_SESSION_INFO_KEPT)
        self.usage_notices: deque[Json] = deque(maxlen=_SESSION_INFO_KEPT)
        self.quota: list[Json] = []
        self.last_message = ""
        self.message_id: str | None = None
        self.message_ended = False

    def said(self, message_id: str | None, text: str) -> None:
        if self.message_ended or message_id != self.message_id:
            self.last_message, self.message_id, self.message_ended = "", message_id, False
        self.last_message = (self.last_message + text)[-_MESSAGE_END_CHARACTERS:]


class Updates:
    def __init__(self, journal: Journal, harness: Harness, redact: Callable[[str], str]) -> None:
        self._journal = journal
        self._harness = harness
        self._redact = redact
        self.output = TurnOutput()
        self._settings: AgentSettings | None = None
        # The first half of a surrogate pair, with the role and id of its message.
        self._half: tuple[TextRole, str | None, str] | None = None
        self._printed: dict[str, str] = {}  # By tool call: the end of its command's output.
        self._open_calls: dict[str, Json] = {}
        self._offered: list[Json] = []
        self._handlers: dict[str | None, Callable[[Json], None]] = {
            "agent_message_chunk": self._message,
            "agent_thought_chunk": self._thought,
            "tool_call": self._tool,
            "tool_call_update": self._tool,
            "plan": self._plan,
            "notice": self._notice,
            "usage_update": self._usage,
            "config_option_update": self._config,
            "current_mode_update": self._mode,
            "session_info_update": self._session_info,
            COMMANDS_UPDATE: self._commands,
        }

    def record(self, update: Json) -> None:
        if handler := self._handlers.get(as_text(update.get("sessionUpdate"))):
            handler(update)

    def whole_call(self, update: Json) -> Json:
        """A permission request's `toolCall` gives only what has changed since the call began."""
        known = self._open_calls.get(str(update.get("toolCallId")), {})
        return {
            **known,
            **{name: value for name, value in update.items() if value not in (None, [], {})},
        }

    def take_output(self) -> TurnOutput:
        """Mark the edge of a turn, and return what came since the last one."""
        self._release_half()
        output, self.output = self.output, TurnOutput()
        return output

    def notice(self, text: str) -> None:
        if text.strip():
            self._journal.append({"type": "notice", "text": self._redact(text.strip())})

    def follow(self, settings: AgentSettings) -> None:
        """Keep these settings up to date from now on."""
        self._settings = settings
        self.publish_options()

    def publish_options(self) -> None:
        if self._settings and self._settings.options != list(self._journal.state.options):
            self._journal.append({"type": "options", "options": self._settings.options})

    def _message(self, update: Json) -> None:
        text = _text_of(update)
        if self._harness.is_notice(update):
            self.notice(text)
        elif text:
            self.output.said(as_text(update.get("messageId")), text)
            self._text("agent", self.output.message_id, text)
            content = as_object(update.get("content"))
            if content.get("type") == "image" and (data := as_text(content.get("data"))):
                self._journal.append({"type": "image", "data": data})

    def _thought(self, update: Json) -> None:
        if text := _text_of(update):
            self._text("thought", as_text(update.get("messageId")), text)

    def _text(self, role: TextRole, message_id: str | None, text: str) -> None:
        self.output.seen = self.output.seen or not text.isspace()
        if self._half and self._half[:2] == (role, message_id):
            text, self._half = self._half[2] + text, None
        self._release_half()
        if "\ud800" <= text[-1] <= "\udbff":
            text, self._half = text[:-1], (role, message_id, text[-1])
        if text:
            self._journal.append_text(role, message_id, text)

    def _release_half(self) -> None:
        if self._half:
            self._journal.append_text(*self._half)
            self._half = None

    def _tool(self, update: Json) -> None:
        named = update.get("toolCallId")
        if not isinstance(named, (str, int)):
            return
        tool_call_id = str(named)
        fields = present(
            **{name: as_text(update.get(name)) for name in _TOOL_TEXTS},
            **{name: as_objects(update[name]) for name in _TOOL_LISTS if _is_list(update, name)},
            rawInput=update.get("rawInput"),
            rawOutput=update.get("rawOutput"),
            _meta=as_object(update.get("_meta")) or None,
        )
        self._gather_printed(tool_call_id, fields)
        self._keep_while_open(tool_call_id, fields)
        self._release_half()
        self._journal.append(self._whats_new(tool_call_id, fields))
        self.output.seen = self.output.had_tools = True
        if update["sessionUpdate"] == "tool_call":
            self.output.message_ended = True
            self.output.open_tools.add(tool_call_id)
        if fields.get("status") in _TOOL_ENDINGS:
            self.output.open_tools.discard(tool_call_id)

    def _whats_new(self, tool_call_id: str, fields: Json) -> ToolUpdate:
        """A call's last update is kept whole, so that it stands alone."""
        record: ToolUpdate = {"type": "tool", "tool_call_id": tool_call_id, "fields": fields}
        updates = self.output.last_updates
        last = updates.pop(tool_call_id, {})
        if fields.get("status") in _TOOL_ENDINGS:
            return record
        updates[tool_call_id] = fields
        if len(updates) > _LAST_UPDATES_KEPT:
            del updates[next(iter(updates))]
        new, repeats = without_repeats(fields, last)
        return {**record, "fields": new, "repeats": repeats} if repeats else record

    def _keep_while_open(self, tool_call_id: str, fields: Json) -> None:
        call = self._open_calls.pop(tool_call_id, {})
        if fields.get("status") not in _TOOL_ENDINGS:
            call.update((name, fields[name]) for name in _ASKED_ABOUT if fields.get(name))
            self._open_calls[tool_call_id] = call
        if len(self._open_calls) > _OPEN_CALLS_KEPT:
            del self._open_calls[next(iter(self._open_calls))]

    def _gather_printed(self, tool_call_id: str, fields: Json) -> None:
        """Codex sends a command's output in pieces, on the side. It becomes the call's content."""
        piece = as_object(fields.get("_meta", {}).get("terminal_output_delta")).get("data")
        printed = self._printed.pop(tool_call_id, "") + (as_text(piece) or "")
        if not printed:
            return
        printed = printed[-_PRINTED_CHARACTERS:]
        if fields.get("status") in _TOOL_ENDINGS:
            block = {"type": "content", "content": {"type": "text", "text": printed}}
            fields["content"] = [*fields.get("content", ()), block]
        elif len(self._printed) < _PRINTING_TOOLS:
            self._printed[tool_call_id] = printed

    def _plan(self, update: Json) -> None:
        entries = [
            {
                "content": as_text(entry.get("content")) or "",
                "priority": as_text(entry.get("priority")) or "medium",
                "status": as_text(entry.get("status")) or "pending",
            }
            for entry in as_objects(update.get("entries"))
        ]
        self.output.seen = self.output.seen or bool(entries)
        self._journal.append({"type": "plan", "entries": entries})

    def _notice(self, update: Json) -> None:
        parts = (as_text(update.get("title")), as_text(update.get("description")))
        self.notice(": ".join(filter(None, parts)))

    def _usage(self, update: Json) -> None:
        used, size = as_count(update.get("used")), as_count(update.get("size"))
        if used is None or size is None:
            return
        given = as_object(update.get("cost"))
        amount, currency = as_number(given.get("amount")), as_text(given.get("currency"))
        cost = {"amount": amount, "currency": currency} if amount is not None and currency else None
        quota = quota_windows(update) or None
        self.output.quota = quota or self.output.quota
        context: ContextUsed = {
            "type": "context",
            "used": used,
            "size": size,
            "cost": cost,
            "quota": quota,
        }
        self._journal.append(without_nulls(context))

    def _config(self, update: Json) -> None:
        if self._settings:
            self._settings.changed(update)
            self.publish_options()

    def _mode(self, update: Json) -> None:
        if self._settings and (mode := as_text(update.get("currentModeId"))):
            self._settings.now_is("mode", mode)
            self.publish_options()

    def _session_info(self, update: Json) -> None:
        self.output.session_info.append(update)

    def _commands(self, update: Json) -> None:
        listed = as_objects(update.get("availableCommands"))[:_MOST_COMMANDS]
        offered = [_slash_command(each) for each in listed if as_text(each.get("name"))]
        if offered != self._offered:
            self._offered = offered
            self._journal.append({"type": "commands", "commands": offered})


def _slash_command(listed: Json) -> Json:
    name, description, hint = (
        (as_text(text) or "")[:_COMMAND_CHARACTERS]
        for text in (
            listed["name"],
            listed.get("description"),
            as_object(listed.get("input")).get("hint"),
        )
    )
    return present(name=name, description=description, input={"hint": hint} if hint else None)


def _is_list(update: Json, name: str) -> bool:
    return isinstance(update.get(name), list)


def _text_of(chunk: Json) -> str:
    """A chunk's text. Other content leaves a trace, such as "[image]"."""
    content = as_object(chunk.get("content"))
    if (text := as_text(content.get("text"))) is not None:
        return text
    if content.get("type") in ("resource", "resource_link"):
        resource = as_object(content.get("resource")) or content
        return as_text(resource.get("text")) or as_text(resource.get("uri")) or ""
    return f"[{content['type']}]" if content.get("type") in ("image", "audio") else ""
