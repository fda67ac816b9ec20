"""Turning an agent's own transcript into the transcript of an adopted session. Pure."""

from collections import deque
from collections.abc import Iterable
from itertools import count

from attrs import evolve, frozen

from mjolnir.model.transcript import Role, TranscriptPart
from mjolnir.monitor.events import (
    AgentEvent,
    Described,
    Errored,
    Prompted,
    Said,
    ToolClosed,
    ToolOpened,
)
from mjolnir.protocol import Json

# They are stored in one transaction. The agent's own copy is whole, however long it is.
MOST_ITEMS = 20_000


@frozen
class AdoptedHistory:
    directory: str | None
    """Where the agent was started."""
    first_prompt: str | None
    parts: tuple[TranscriptPart, ...]


def history_of(events: Iterable[AgentEvent], ending: str, now_ms: int) -> AdoptedHistory:
    """`ending` is a note that marks where the imported part stops."""
    directory = first_prompt = None
    items = _Items(now_ms)
    for event in events:
        if isinstance(event, Described):
            directory = directory or event.cwd
        elif isinstance(event, Prompted):
            first_prompt = first_prompt or event.text
        items.take(event)
    return AdoptedHistory(directory, first_prompt, items.ended_with(ending))


class _Items:
    def __init__(self, now_ms: int) -> None:
        self._now_ms = self._at_ms = now_ms
        self._ordinals = count(1)
        self._parts: deque[TranscriptPart] = deque(maxlen=MOST_ITEMS)
        self._open_tools: dict[str, Json] = {}

    def take(self, event: AgentEvent) -> None:
        if event.at is not None:
            self._at_ms = int(event.at * 1000)
        match event:
            case Prompted(text=text):
                self._add("user", text)
            case Said(text=text) if self._is_longer_draft(text):
                self._parts[-1] = evolve(self._parts[-1], text=text)
            case Said(text=text):
                self._add("agent", text)
            case ToolOpened(call=call, name=name):
                self._open_tools[call] = {"title": name, "status": "interrupted"}
                self._add("tool", fields=self._open_tools[call])
            case ToolClosed(call=call, denied=denied) if call in self._open_tools:
                self._open_tools.pop(call)["status"] = "failed" if denied else "completed"
            case Errored(message=message) if event.phase != "retrying":
                self._add("system", message)

    def ended_with(self, note: str) -> tuple[TranscriptPart, ...]:
        self._at_ms = self._now_ms
        if self._parts and self._parts[-1].ordinal >= MOST_ITEMS:
            note += f" Only its last {MOST_ITEMS - 1:,} items are shown."
        self._add("system", note, {"divider": "imported"})
        return tuple(self._parts)

    def _is_longer_draft(self, text: str) -> bool:
        """Some agents write a message again each time that it grows."""
        last = self._parts[-1] if self._parts else None
        return last is not None and last.role == "agent" and text.startswith(last.text)

    def _add(self, role: Role, text: str = "", fields: Json | None = None) -> None:
        ordinal = next(self._ordinals)
        self._parts.append(
            TranscriptPart(
                f"{role}:{ordinal}", role, ordinal, self._at_ms, text=text, fields=fields
            )
        )
