"""Briefs and mail: texts that have no turn of their own, and go with a prompt."""

from __future__ import annotations

from collections.abc import Sequence

from mjolnir.protocol import Json
from mjolnir.worker.journal.writer import Journal

_BRIEFED = "The agent was briefed on the earlier work."


def blocks(texts: Sequence[str]) -> list[Json]:
    """An ACP prompt. Some agents join its blocks with nothing between them."""
    parts = [*(f"{text}\n\n" for text in texts[:-1]), texts[-1]]
    return [{"type": "text", "text": part} for part in parts]


def pending(journal: Journal, kind: str) -> list[Json]:
    state = journal.state
    return [journal.index.commands[key] for key in state.open(kind) if key not in state.steered]


def deliver(journal: Journal, preamble: Json) -> None:
    journal.append(
        {"type": "notice", "text": preamble["text"] if preamble["kind"] == "mail" else _BRIEFED}
    )
    journal.end_command(preamble["command_id"])
