"""The session: taking commands, and keeping an agent for them.

Each change is made in two steps. `_decide` turns the state into records, and `_act` does what
those records say once they are on disk.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError
from mjolnir.protocol.outcomes import (
    CommandOutcome,
    OutcomeFields,
    turn_ended,
    unanswered,
    unsuccessful,
)
from mjolnir.worker.acp.agent import RunningAgent
from mjolnir.worker.acp.agent_setup import AgentSetup
from mjolnir.worker.journal.writer import Journal
from mjolnir.worker.tools.run_commands import RunCommands
from mjolnir.worker.tools.scripts import Scripts
from mjolnir.worker.turns.command_intake import CommandIntake
from mjolnir.worker.turns.dispatch import Sending, dispatch, seconds_to_retry
from mjolnir.worker.turns.endings import end_queued, end_steered
from mjolnir.worker.turns.file_records import FileRecorder

# An agent that dies this often, each time young and unprompted, waits for the next prompt.
_MAX_EARLY_DEATHS = 3
_LONGEST_NAP_SECONDS = 30
_EARLY_SECONDS = 60.0

_PARKED = "The agent was stopped for a hold."
_CLOSING = "The session's worker was stopped."
_RESTARTED = "The worker was restarted."


class WorkerSession:
    def __init__(self, setup: AgentSetup, journal: Journal) -> None:
        self._setup = setup
        self._journal = journal
        self._intake = CommandIntake(journal, not setup.is_shell, self._clearing)
        self._scripts = Scripts(setup, journal, self._advance)
        self.run_commands = RunCommands(setup, journal)
        self._files = FileRecorder(setup, journal, self._advance)
        self._agent: RunningAgent | None = None
        self._supervising: asyncio.Task[None] | None = None
        self._retry_timer: asyncio.TimerHandle | None = None
        self._early_deaths = 0
        self._closing = False
        journal.on_recovered = self._recovered

    def open(self, pid: int, build: str) -> None:
        """Close what the last worker left open, take the launch's commands, start the agent."""
        launch = self._setup.launch
        with self._deciding():
            self._journal.append(
                {"type": "worker_started", "epoch": launch["epoch"], "pid": pid, "build": build}
            )
            self._end_what_was_running()
            for command in launch["commands"]:
                self._intake.accept(command)
        # The first record takes longest, so it is made while the agent starts.
        self._files.start()

    async def close(self) -> None:
        """Stop the agent. Queued prompts and holds stay for the next worker."""
        self._closing = True
        self._scripts.stop()
        if self._agent and self._supervising:
            self._agent.turns.cancel(unsuccessful("interrupted", "runtime_stopped", _CLOSING))
            self._agent.stop(_CLOSING)
            await self._supervising
        await self._scripts.stopped()
        await self.run_commands.close()
        await self._files.stopped()

    def submit(self, command: Json) -> int:
        with self._deciding():
            ordinal, new = self._intake.accept(command)
            interrupted = self._journal.state.turn
            # Mail outlasts a failed start, so it is worth one attempt rather than all.
            wakes = new and command["kind"] == "mail" and command.get("wake")
            if wakes and self._journal.state.agent == "failed" and not self._journal.state.gates:
                self._journal.append({"type": "agent_starting"})
        is_meant = interrupted and command.get("target") in (None, interrupted.command_id)
        if new and command["kind"] == "interrupt" and is_meant and self._agent:
            self._agent.turns.cancel(_outcome_of_interrupt(command))
        return ordinal

    def respond(self, elicitation_id: Any, action: object, content: object) -> None:
        if not self._agent or elicitation_id not in list(self._journal.state.elicitations):
            raise WireError("unknown", f"No request {elicitation_id!r} is waiting for an answer.")
        self._agent.respond(elicitation_id, action, content)

    def controller_left(self) -> None:
        message = "The barrier's controller disconnected."
        self._end_all("barrier", "cancelled", "controller_disconnected", message)
        self._advance()

    @property
    def _parked(self) -> bool:
        commands = self._journal.index.commands.values()
        return any(command["kind"] == "hold" and command.get("park") for command in commands)

    def _clearing(self) -> list[str]:
        return self._agent.controls.underway("clear") if self._agent else []

    def _end_what_was_running(self) -> None:
        journal = self._journal
        for elicitation_id in journal.state.elicitations:
            journal.append(
                {"type": "answered", "elicitation_id": elicitation_id, "action": "cleared"}
            )
        absence = self._setup.launch.get("absence")
        message = f"The worker was restarted during the turn{f': {absence}' if absence else ''}."
        ending = unanswered("interrupted", "worker_restarted", message)
        if turn := journal.state.turn:
            journal.append(turn_ended(turn.command_id, ending))
        end_steered(journal, ending)
        self._end_all("barrier", "cancelled", "owner_lost_on_restart", _RESTARTED)
        self._end_all("stop_task", "failed", "worker_restarted", _RESTARTED)
        self._scripts.abandon()
        self.run_commands.abandon()

    def _end_all(self, kind: str, outcome: CommandOutcome, reason: str, message: str) -> None:
        for command_id in self._journal.state.open(kind):
            self._journal.end_command(command_id, outcome, reason, message)

    @contextmanager
    def _deciding(self) -> Iterator[None]:
        """Write the block's records and what follows from them with one sync, and then act."""
        with self._journal.transaction():
            yield
            # Read first, or a retry that falls due in between would get neither step nor timer.
            wait = seconds_to_retry(self._journal.state, self._setup.policy.retry_delays_ms)
            sending = None if self._closing else self._decide()
        if sending:
            sending()
        if not self._closing:
            self._act()
            self._advance_after(wait)

    def _advance(self) -> None:
        # While the disk is full nothing new begins. `_recovered` tries again.
        with suppress(WireError), self._deciding():
            pass

    def _advance_after(self, seconds: float) -> None:
        if self._retry_timer:
            self._retry_timer.cancel()
        if seconds:
            # The retry is due by the wall clock, and this timer stops while the machine sleeps.
            nap = min(seconds, _LONGEST_NAP_SECONDS)
            self._retry_timer = asyncio.get_running_loop().call_later(nap, self._advance)

    def _recovered(self) -> None:
        if self._agent:
            self._agent.resume_reading()
        self._advance()

    def _decide(self) -> Sending | None:
        self._files.note_if_unchanged()
        state = self._journal.state
        if self._parked:
            if state.agent == "failed":
                self._agent_stopped("runtime_stopped", _PARKED, failed=False)
            if not self._agent:
                self._end_all("set_config", "rejected", "runtime_stopped", _PARKED)
        elif state.agent == "stopped" or (state.agent == "failed" and self._needs_agent):
            self._journal.append({"type": "agent_starting"})
        elif self._agent and self._agent.ready:
            instructions = self._setup.launch.get("instructions")
            takes_preambles = not self._setup.is_shell
            return dispatch(
                self._journal,
                self._agent,
                self._files,
                takes_preambles,
                instructions,
                self._setup.policy.retry_delays_ms,
            )
        return None

    @property
    def _needs_agent(self) -> bool:
        state = self._journal.state
        return bool(state.open("set_config") or (state.queue and not state.gates))

    def _act(self) -> None:
        self._scripts.catch_up()
        self.run_commands.catch_up()
        self._files.catch_up()
        if not self._agent and self._journal.state.agent == "starting":
            self._agent = RunningAgent(self._setup, self._journal, self._advance)
            self._supervising = asyncio.ensure_future(self._supervise(self._agent))
            self._supervising.add_done_callback(asyncio.Task.result)
        if not self._agent:
            return
        if self._parked and self._journal.state.turn:
            message = "The turn was cancelled to stop the agent."
            self._agent.turns.cancel(unsuccessful("cancelled", "requested_cancellation", message))
        elif self._parked:
            self._agent.stop(_PARKED)
        elif self._agent.ready:
            self._agent.controls.catch_up()

    async def _supervise(self, agent: RunningAgent) -> None:
        born = time.monotonic()
        reason, message = await agent.run()
        self._agent = None
        early = not agent.turns.prompted and time.monotonic() - born < _EARLY_SECONDS
        self._early_deaths = self._early_deaths + 1 if early and reason == "runtime_failure" else 0
        failed = reason == "startup_failed" or self._early_deaths >= _MAX_EARLY_DEATHS
        self._agent_stopped("startup_failed" if failed else reason, message, failed)
        self._end_all("stop_task", "failed", reason, message)
        if failed:
            self._end_all("set_config", "rejected", "startup_failed", message)
        # Behind a hold, such as that of a resume, the queue waits for another try.
        if failed and not self._journal.state.gates:
            end_queued(
                self._journal, self._journal.state.queue, "rejected", "startup_failed", message
            )
        self._advance()

    def _agent_stopped(self, reason: str, message: str, failed: bool) -> None:
        self._journal.append(
            {"type": "agent_stopped", "reason": reason, "message": message, "failed": failed}
        )


def _outcome_of_interrupt(command: Json) -> OutcomeFields:
    if why := command.get("spent_budget"):
        return unsuccessful("interrupted", "budget_spent", f"The turn was stopped: {why}.")
    return unsuccessful("cancelled", "requested_cancellation", "The turn was interrupted.")
