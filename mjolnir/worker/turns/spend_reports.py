"""Journaling what a turn has spent while it runs, so that a budget can stop it."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from mjolnir.harnesses.storage import TranscriptStorage, is_plain_name
from mjolnir.worker.acp.agent_command import agent_home
from mjolnir.worker.acp.agent_setup import AgentSetup
from mjolnir.worker.journal.writer import Journal

if TYPE_CHECKING:
    from mjolnir.worker.conversations.spending import TranscriptSpending

_SECONDS_BETWEEN_READS = 0.5


class SpendReports:
    """The `spent` records of a running turn, made only while the session has a budget."""

    def __init__(self, setup: AgentSetup, journal: Journal) -> None:
        self._setup = setup
        self._journal = journal
        self._spending: TranscriptSpending | None = None
        self._reported: dict[str, list[int]] = {}
        self._timer: asyncio.TimerHandle | None = None

    def turn_began(self) -> None:
        self._reported = {}
        self._again_in(_SECONDS_BETWEEN_READS)

    def turn_is_ending(self) -> None:
        """An agent that was stopped may never say what the turn cost."""
        if self._timer:
            self._timer.cancel()
        self._report()

    def _again_in(self, seconds: float) -> None:
        self._timer = asyncio.get_running_loop().call_later(seconds, self._tick)

    def _tick(self) -> None:
        self._again_in(0 if self._report() else _SECONDS_BETWEEN_READS)

    def _report(self) -> bool:
        """Whether there is more to read."""
        state, harness = self._journal.state, self._setup.harness
        has_budget = any(state.commands[key].purpose == "budget" for key in state.open("meter"))
        storage, native_id = harness.storage, state.native_id
        if not (has_budget and state.turn and native_id and isinstance(storage, TranscriptStorage)):
            return False
        if not is_plain_name(native_id):
            return False
        if self._spending is None or self._spending.native_id != native_id:
            from mjolnir.worker.conversations.spending import TranscriptSpending

            home = harness.files_directory(agent_home(self._setup.launch))
            self._spending = TranscriptSpending(storage, home, native_id)
        if (models := self._spending.since(state.turn.started_at_ms)) != self._reported:
            self._reported = models
            self._journal.append({"type": "spent", "models": models})
        return self._spending.is_behind
