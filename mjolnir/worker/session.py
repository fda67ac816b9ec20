"""The session's commands, its queue and its gate.

Each change is made in two steps. `_decide` turns the state into records, and `_act` does what
those records say once they are on disk.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from mjolnir.worker.agent import Agent, AgentSetup
from mjolnir.worker.commands import check_command
from mjolnir.worker.digest import digest
from mjolnir.worker.journal import Journal
from mjolnir.worker.outcome import Unsuccessful, unanswered, unsuccessful
from mjolnir.worker.scripts import Scripts
from mjolnir.worker.state import GATE_KINDS
from mjolnir.worker.turn import is_slash_command
from mjolnir.worker.wire import MAX_QUEUED_PROMPTS, Json, WireError

# An agent that dies this often, each time young and unprompted, waits for the next prompt.
_MAX_EARLY_DEATHS = 3
_EARLY_SECONDS = 60.0

_PARKED = "The agent was stopped for a hold."
_CLOSING = "The session's worker was stopped."


class Session:
    def __init__(self, setup: AgentSetup, journal: Journal) -> None:
        self._setup = setup
        self._journal = journal
        self._agent: Agent | None = None
        self._life: asyncio.Task[None] | None = None
        self._early_deaths = 0
        self._closing = False
        self._scripts = Scripts(setup, journal, self._advance)
        # What to do once the decision being made is on disk.
        self._effects: list[Callable[[], None]] = []
        # What a command adds to the journal beside its `accepted` record.
        self._consequences: dict[str, Callable[[Json], None]] = {
            "prompt": self._check_queue,
            "interrupt": self._succeed,
            "clear_queue": self._clear_queue,
            "release": self._release,
            "shell": lambda command: self._effects.append(partial(self._scripts.start, command)),
        }
        journal.on_recovered = self._recovered

    def open(self, pid: int, build: str) -> None:
        """Close what the last worker left open, take the launch's commands, start the agent."""
        launch, journal = self._setup.launch, self._journal
        with self._deciding():
            journal.append("worker_started", epoch=launch["epoch"], pid=pid, build=build)
            for elicitation_id in journal.state.elicitations:
                journal.append("answered", elicitation_id=elicitation_id, action="cleared")
            if turn := journal.state.turn:
                message = "The worker was restarted during the turn."
                self._end_prompts([turn.command_id], "interrupted", "worker_restarted", message)
            self._end_barriers("owner_lost_on_restart", "The worker was restarted.")
            for command_id in journal.state.open("shell"):
                self._scripts.abandon(command_id)
            for command in launch["commands"]:
                self._accept(command)

    async def close(self) -> None:
        """Stop the agent. Queued prompts and holds stay for the next worker."""
        self._closing = True
        if self._agent and self._life:
            self._agent.cancel(unsuccessful("interrupted", "runtime_stopped", _CLOSING))
            self._agent.stop(_CLOSING)
            await self._life
        await self._scripts.close()

    def submit(self, command: Json) -> int:
        with self._deciding():
            ordinal, new = self._accept(command)
            interrupted = self._journal.state.turn
        if new and command["kind"] == "interrupt" and interrupted and self._agent:
            message = "The turn was interrupted."
            self._agent.cancel(unsuccessful("cancelled", "requested_cancellation", message))
        return ordinal

    def respond(self, elicitation_id: Any, action: object, content: object) -> None:
        if not self._agent or elicitation_id not in list(self._journal.state.elicitations):
            raise WireError("unknown", f"No request {elicitation_id!r} is waiting for an answer.")
        self._agent.respond(elicitation_id, action, content)

    def controller_left(self) -> None:
        self._end_barriers("controller_disconnected", "The barrier's controller disconnected.")
        self._advance()

    @property
    def _parked(self) -> bool:
        commands = self._journal.ledger.commands.values()
        return any(command["kind"] == "hold" and command.get("park") for command in commands)

    def _accept(self, command: Json) -> tuple[int, bool]:
        """The command's ordinal, and whether this is the first time that it is seen."""
        check_command(command)
        command_id, fingerprint = command["command_id"], digest(command)
        if known := self._journal.ledger.known.get(command_id):
            if known[1] != fingerprint:
                raise WireError("refused", f"The id {command_id!r} belongs to another command.")
            return known[0], False
        ordinal = self._journal.append("accepted", command=command, digest=fingerprint)
        if consequence := self._consequences.get(command["kind"]):
            consequence(command)
        return ordinal, True

    def _check_queue(self, command: Json) -> None:
        if len(self._journal.state.queue) > MAX_QUEUED_PROMPTS:
            raise WireError("refused", f"{MAX_QUEUED_PROMPTS} prompts are already queued.")

    def _succeed(self, command: Json) -> None:
        self._journal.end_command(command["command_id"])

    def _clear_queue(self, command: Json) -> None:
        message = "The prompt was removed from the queue."
        self._end_prompts(self._journal.state.queue, "cancelled", "requested_cancellation", message)
        self._succeed(command)

    def _release(self, command: Json) -> None:
        if target := self._journal.ledger.commands.get(command["target"]):
            if target["kind"] not in GATE_KINDS:
                raise WireError("invalid", "Only a barrier or a hold can be released.")
            self._succeed(target)
        self._succeed(command)

    def _end_prompts(self, ids: list[str], kind: Unsuccessful, reason: str, message: str) -> None:
        for command_id in ids:
            ending = unanswered(kind, reason, message)
            self._journal.append("turn_ended", command_id=command_id, **ending)

    def _end_barriers(self, reason: str, message: str) -> None:
        for command_id in self._journal.state.open("barrier"):
            self._journal.end_command(command_id, "cancelled", reason, message)

    @contextmanager
    def _deciding(self) -> Iterator[None]:
        """Write the block's records and what follows from them with one sync, and then act."""
        effects = self._effects = []
        with self._journal.transaction():
            yield
            if not self._closing:
                self._decide()
        for effect in effects:
            effect()
        self._act()

    def _advance(self) -> None:
        # While the disk is full nothing new begins. `_recovered` tries again.
        with suppress(WireError), self._deciding():
            pass

    def _recovered(self) -> None:
        if self._agent:
            self._agent.resume_reading()
        self._advance()

    def _decide(self) -> None:
        """Record the next step."""
        journal, state = self._journal, self._journal.state
        if self._parked:
            if state.agent == "failed":
                self._agent_stopped("runtime_stopped", _PARKED, failed=False)
        elif state.agent == "stopped" or (
            state.agent == "failed" and state.queue and not state.gates
        ):
            journal.append("agent_starting")
        elif state.gates or state.open("shell"):
            return
        elif self._agent and self._agent.free and state.queue:
            self._dispatch(self._agent, journal.ledger.commands[state.queue[0]])

    def _dispatch(self, agent: Agent, prompt: Json) -> None:
        journal, context = self._journal, []
        if self._setup.harness.kind != "shell" and not is_slash_command(prompt["text"]):
            for command_id in journal.state.open("brief"):
                context.append(journal.ledger.commands[command_id]["text"])
                journal.append("notice", text="The agent was briefed on the earlier work.")
                journal.end_command(command_id)
        journal.append("turn_started", command_id=prompt["command_id"])
        self._effects.append(partial(agent.prompt, prompt, context))

    def _act(self) -> None:
        if not self._agent and self._journal.state.agent == "starting" and not self._closing:
            self._agent = Agent(self._setup, self._journal, self._advance)
            self._life = asyncio.ensure_future(self._supervise(self._agent))
            self._life.add_done_callback(asyncio.Task.result)
        if not self._agent:
            return
        if self._parked and self._journal.state.turn:
            message = "The turn was cancelled to stop the agent."
            self._agent.cancel(unsuccessful("cancelled", "requested_cancellation", message))
        elif self._parked:
            self._agent.stop(_PARKED)

    async def _supervise(self, agent: Agent) -> None:
        born = time.monotonic()
        reason, message = await agent.live()
        self._agent = None
        early = not agent.prompted and time.monotonic() - born < _EARLY_SECONDS
        self._early_deaths = self._early_deaths + 1 if early and reason == "runtime_failure" else 0
        failed = reason == "startup_failed" or self._early_deaths >= _MAX_EARLY_DEATHS
        self._agent_stopped("startup_failed" if failed else reason, message, failed)
        if failed and not self._journal.state.gates:
            self._end_prompts(self._journal.state.queue, "rejected", "startup_failed", message)
        self._advance()

    def _agent_stopped(self, reason: str, message: str, failed: bool) -> None:
        self._journal.append("agent_stopped", reason=reason, message=message, failed=failed)
