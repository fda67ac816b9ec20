"""One run of the agent: started, made ready, listened to, and stopped with all it began."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from mjolnir.protocol import Json, jsonrpc
from mjolnir.protocol.json_values import as_object, as_text
from mjolnir.protocol.outcomes import unsuccessful
from mjolnir.protocol.state import LIFECYCLE_HOLD
from mjolnir.worker.acp.agent_process import AgentProcess
from mjolnir.worker.acp.agent_setup import AgentSetup
from mjolnir.worker.acp.background_tasks import BackgroundTasks
from mjolnir.worker.acp.controls import AgentControls
from mjolnir.worker.acp.handshake import Handshake
from mjolnir.worker.acp.prompt_blocks import prompt_blocks
from mjolnir.worker.acp.requests import AgentRequests, RequestFailed
from mjolnir.worker.acp.updates import COMMANDS_UPDATE, Updates
from mjolnir.worker.journal.writer import Journal
from mjolnir.worker.questions import open_questions
from mjolnir.worker.turns.command_intake import accept_own
from mjolnir.worker.turns.outcome import quoting
from mjolnir.worker.turns.runner import TurnRunner

_MESSAGE_CHARACTERS = 4000


class AgentEnding(NamedTuple):
    reason: str  # runtime_stopped when we asked, else startup_failed or runtime_failure.
    message: str


class RunningAgent:
    def __init__(self, setup: AgentSetup, journal: Journal, on_change: Callable[[], None]) -> None:
        """`on_change` is called whenever the agent may have become able to take something."""
        self._setup = setup
        self._journal = journal
        self._on_change = on_change
        self._agent_log = agent_log = setup.agent_log
        self.peer = jsonrpc.RpcPeer(self, self._write, agent_log.log)
        self._calls = calls = AgentRequests(self.peer, setup.timeouts.start_step)
        self._handshake = handshake = Handshake(
            calls, setup.launch, setup.harness, setup.mcp_servers
        )
        self.updates = Updates(journal, setup.harness, agent_log.redact)
        self.questions = open_questions.OpenQuestions(journal, self.peer, setup.launch)
        self.tasks = BackgroundTasks(journal, agent_log.redact)
        self.turns = TurnRunner(setup, journal, self)
        self.controls = AgentControls(
            journal, calls, handshake, self.updates, self.tasks, agent_log, self._controlled
        )
        self._stopping: asyncio.Future[AgentEnding] = asyncio.get_running_loop().create_future()
        self._process: AgentProcess | None = None
        self._replaying = False
        self._unresponsive = False
        self.active_at = 0.0
        # True only while `on_change` hears that the last running tool call has ended.
        self.between_tools = False

    @property
    def ready(self) -> bool:
        return self.controls.conversation is not None and not self._leaving

    @property
    def native_id(self) -> str:
        assert self.controls.conversation
        return self.controls.conversation.native_id

    @property
    def steerable(self) -> bool:
        turn = self.turns.running
        going_on = turn and not turn.cut_short and not turn.end and turn.steering.open
        return self._handshake.steers and bool(going_on)

    @property
    def _leaving(self) -> bool:
        return self._stopping.done() or bool(self._process and self._process.gone.done())

    async def run(self) -> AgentEnding:
        """Run until the agent is gone, leaving no process, turn or question of it open."""
        await self._setup.children.end_all()
        if self._stopping.done():
            return self._stopping.result()
        self._agent_log.forget_stderr()
        setup = self._setup
        try:
            self._process = process = AgentProcess(
                setup.children,
                setup.start_command(),
                setup.launch["cwd"],
                self._agent_log,
                self._read,
            )
        except (OSError, ValueError) as error:
            message = self._agent_log.redact(f"The agent could not be started: {error}")
            return AgentEnding("startup_failed", message)

        starting = asyncio.ensure_future(self._become_ready())
        starting.add_done_callback(lambda task: task.cancelled() or task.result())
        endings: list[asyncio.Future[Any]] = [process.gone, self._stopping]
        await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        starting.cancel()
        ending = self._stopping.result() if self._stopping.done() else None
        self.controls.abandon()
        self.questions.cancel_all()
        fate = await process.stop(patient=not self._unresponsive)

        if ending is None and self.controls.conversation:
            ending = AgentEnding("runtime_failure", f"The agent {fate}.")
        elif ending is None:
            ending = AgentEnding("startup_failed", f"The agent {fate} during {self._calls.latest}.")
        if ending.reason != "runtime_stopped":
            message = quoting(ending.message, self._agent_log.recent_stderr())
            ending = ending._replace(message=message)
        self.turns.abandon(unsuccessful("failed", *ending))
        self.tasks.forget_all()
        return ending

    def stop(self, message: str, reason: str = "runtime_stopped") -> None:
        if not self._stopping.done():
            self._stopping.set_result(AgentEnding(reason, message))

    def kill(self, message: str, reason: str = "runtime_stopped") -> None:
        """Stop it without waiting for it to leave by itself."""
        self._unresponsive = True
        self.stop(message, reason)

    def steer(self, commands: list[Json]) -> None:
        assert self.turns.running
        self.turns.running.steering.send(self.native_id, commands, self.blocks(commands))

    def blocks(self, commands: list[Json]) -> list[Json]:
        if self._setup.is_shell:
            # It would run the list of attachments, which a prompt may bring from another agent.
            commands = [{"text": each["text"]} for each in commands]
        directory, taken = self._setup.launch["directory"], self._handshake.file_blocks
        return prompt_blocks(commands, directory, taken, self.updates.notice)

    def respond(self, elicitation_id: str, action: object, content: object) -> None:
        self.questions.respond(elicitation_id, action, content)
        self.active_at = time.monotonic()

    def resume_reading(self) -> None:
        if self._process:
            self.active_at = time.monotonic()
            self._process.resume_reading()

    def drain_stderr(self) -> None:
        assert self._process
        self._process.drain_stderr()

    def changed(self) -> None:
        self._on_change()

    def notified(self, method: str, params: Json) -> None:
        if usage := self._setup.harness.usage_notice(method, params):
            self.updates.output.usage_notices.append(usage)
        if method == "session/update":
            update = as_object(params.get("update"))
            is_history = self._replaying and update.get("sessionUpdate") != COMMANDS_UPDATE
            if not is_history and as_text(params.get("sessionId")) not in self.controls.retired:
                self._updated(update)
        elif method == "_auth/status_update":
            self.turns.credential = as_text(as_object(params.get("authStatus")).get("kind"))
        elif method == "$/cancel_request":
            self.questions.withdraw(params.get("requestId"))

    def requested(self, request_id: jsonrpc.RequestId, method: str, params: Json) -> None:
        if method not in open_questions.METHODS:
            self.peer.refuse(request_id, jsonrpc.METHOD_NOT_FOUND, "Method not found")
            return
        cancelling = bool(self.turns.running and self.turns.running.cut_short)
        self.updates.output.seen = True
        if "toolCall" in params:
            params = {**params, "toolCall": self.updates.whole_call(as_object(params["toolCall"]))}
        self.questions.ask(request_id, method, params, unwanted=self._leaving or cancelling)

    def unreadable(self, problem: str) -> None:
        message = f"The agent sent {problem}."
        if self.turns.running:
            self.turns.cancel(unsuccessful("failed", "runtime_failure", message))
        elif not self._replaying:
            self.updates.notice(message)

    async def _become_ready(self) -> None:
        state = self._journal.state
        self._replaying = bool(state.native_id and state.prompted)
        try:
            opened = await self._handshake.run(state)
        except RequestFailed as failure:
            message = self._agent_log.redact(str(failure))[:_MESSAGE_CHARACTERS]
            self.kill(message, "startup_failed")
            return
        assert self._process
        self._replaying = False
        self.controls.use(opened)
        has_forgotten = state.prompted and not opened.resumed and not state.borrowed
        if has_forgotten and not self._journal.state.open("hold"):
            # No prompt goes to an agent that has forgotten until the daemon has briefed it.
            accept_own(self._journal, {"kind": "hold", "purpose": LIFECYCLE_HOLD})
        self._journal.append(
            {
                "type": "agent_ready",
                "pid": self._process.pid,
                "native_id": opened.native_id,
                "resumed": opened.resumed,
                "tasks_known": self._setup.harness.reports_tasks or None,
            }
        )
        self._controlled()

    def _controlled(self) -> None:
        self._adopt_own_turn()
        self._on_change()

    def _adopt_own_turn(self) -> None:
        if self.ready and not self.controls.underway("clear"):
            self.turns.adopt_own()

    def _updated(self, update: Json) -> None:
        kind = update.get("sessionUpdate")
        if kind == "async_task_spawned":
            self.tasks.spawned(update)
            # A call that has gone to the background no longer holds up the turn.
            self.updates.output.open_tools.discard(str(update.get("toolCallId")))
            self._adopt_own_turn()
        elif kind == "async_task_state_update":
            if state := self.tasks.changed(update):
                self.turns.own_ended(state)
        elif kind in ("tool_call", "tool_call_update"):
            self._tool_updated(update)
        else:
            self.updates.record(update)

    def _tool_updated(self, update: Json) -> None:
        if update["sessionUpdate"] == "tool_call" and self.turns.running:
            self.tasks.forget_ended()
        open_tools = self.updates.output.open_tools
        was_busy = bool(open_tools) or update["sessionUpdate"] == "tool_call"
        self.updates.record(update)
        if was_busy and not open_tools and self._journal.state.open("mail") and self.steerable:
            self.between_tools = True
            self._on_change()
            self.between_tools = False

    def _write(self, data: bytes) -> None:
        assert self._process
        self._process.write(data)

    def _read(self, data: bytes) -> None:
        assert self._process
        self.active_at = time.monotonic()
        self.peer.feed(data)
        if self._journal.backed_up:
            self._process.pause_reading()
