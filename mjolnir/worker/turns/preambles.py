"""Briefs and mail: texts that have no turn of their own, and go with a prompt."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar

from mjolnir.protocol import Json
from mjolnir.worker.journal.writer import Journal

if TYPE_CHECKING:
    from mjolnir.protocol.commands import Content
    from mjolnir.protocol.records import TranscriptNotice

C = TypeVar("C", bound="Content")

_BRIEFED = "The agent was briefed on the earlier work."


def joined_text(commands: Sequence[Json]) -> str:
    return "\n\n".join(each["text"] for each in commands)


def carrying(content: C, commands: Sequence[Json]) -> C:
    """What takes the place of these commands, with their attachments added."""
    if attached := [each for command in commands for each in command.get("attachments", ())]:
        content["attachments"] = attached
    return content


def pending(journal: Journal, kind: str) -> list[Json]:
    state = journal.state
    return [journal.index.commands[key] for key in state.open(kind) if key not in state.steered]


def deliver(journal: Journal, preamble: Json) -> None:
    text = preamble["text"] if preamble["kind"] == "mail" else _BRIEFED
    notice: TranscriptNotice = {"type": "notice", "text": text}
    journal.append(carrying(notice, [preamble]))
    journal.end_command(preamble["command_id"])
