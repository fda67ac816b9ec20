"""What an agent reports of its background work: tasks, and turns that it begins by itself."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from typing import NamedTuple

from mjolnir.protocol import Json
from mjolnir.protocol.json_values import as_text
from mjolnir.worker.journal.writer import Journal

MAX_TASKS = 256
STOP_METHOD = "_session/async_task/stop"

_COMMAND_CHARACTERS = 1000
_ENDED_STATES = ("completed", "failed", "stopped", "cancelled")
# How long after a task's end, or the end of the turn around it, an agent may begin a turn over it.
_REACTION_SECONDS = 1.5


class OwnTurn(NamedTuple):
    task_id: str
    description: str


class BackgroundTasks:
    """An agent's tasks. One that ends stays listed briefly, or the session would look settled."""

    def __init__(self, journal: Journal, redact: Callable[[str], str]) -> None:
        self._journal = journal
        self._redact = redact
        self._running: dict[str, Json] = {}
        self._ended: dict[str, Json] = {}
        self._timer: asyncio.TimerHandle | None = None
        self.own_turn: OwnTurn | None = None

    def spawned(self, update: Json) -> None:
        if not (task_id := as_text(update.get("asyncTaskId"))):
            return
        name, description = (self._shown(update.get(key)) for key in ("name", "description"))
        if update.get("taskType") == "turn":
            self.own_turn = OwnTurn(task_id, description or name or "The agent began a turn.")
        elif task_id not in self._running and len(self._running) < MAX_TASKS:
            self._ended.pop(task_id, None)
            self._running[task_id] = {
                "id": task_id,
                "command": name or description or task_id,
                "started_at_ms": time.time_ns() // 10**6,
                "can_stop": update.get("canStop") is True,
            }
            self._publish()

    def changed(self, update: Json) -> str | None:
        """Take a task's new state, and return it if it ends the agent's own turn."""
        task_id, state = as_text(update.get("asyncTaskId")), as_text(update.get("state"))
        if task_id is None or state not in _ENDED_STATES:
            return None
        if self.own_turn and self.own_turn.task_id == task_id:
            self.own_turn = None
            return state
        if task := self._running.pop(task_id, None):
            if state in ("completed", "failed") and len(self._ended) < MAX_TASKS:
                self._ended[task_id] = {**task, "can_stop": False}
                self.await_reaction()
            self._publish()
        return None

    def await_reaction(self) -> None:
        """Start the clock again for the tasks that have ended."""
        self._stop_clock()
        if self._ended:
            self._timer = asyncio.get_running_loop().call_later(_REACTION_SECONDS, self._expired)

    def forget_ended(self) -> None:
        """The agent is at work, and hears of them there."""
        self._stop_clock()
        if self._ended:
            self._ended.clear()
            self._publish()

    def forget_all(self) -> None:
        self._stop_clock()
        self._running, self._ended, self.own_turn = {}, {}, None
        self._publish()

    def _expired(self) -> None:
        if not self._journal.state.turn:
            self.forget_ended()

    def _stop_clock(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _publish(self) -> None:
        tasks = [*self._running.values(), *self._ended.values()]
        if tasks != list(self._journal.state.tasks):
            self._journal.append({"type": "tasks", "tasks": tasks})

    def _shown(self, value: object) -> str:
        return self._redact(as_text(value) or "").strip()[:_COMMAND_CHARACTERS]
