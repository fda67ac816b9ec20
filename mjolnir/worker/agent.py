"""One life of the agent: started, made ready, given turns, and stopped with all it began."""

from __future__ import annotations

import asyncio
import time
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

from mjolnir.harnesses.base import Harness
from mjolnir.worker import questions, rpc
from mjolnir.worker.agent_command import AgentCommand, Timeouts
from mjolnir.worker.agent_process import AgentProcess
from mjolnir.worker.children import Children
from mjolnir.worker.diagnostics import Diagnostics
from mjolnir.worker.handshake import Earlier, Handshake, StartFailed
from mjolnir.worker.journal import Journal
from mjolnir.worker.outcome import quoting, unsuccessful
from mjolnir.worker.turn import Turn
from mjolnir.worker.untrusted import as_object
from mjolnir.worker.updates import Updates
from mjolnir.worker.wire import Json, Launch, Outcome

_MESSAGE_CHARACTERS = 4000


class AgentSetup(NamedTuple):
    """What every life of the agent shares."""

    launch: Launch
    harness: Harness
    command: AgentCommand
    timeouts: Timeouts
    children: Children
    diagnostics: Diagnostics


class Ending(NamedTuple):
    reason: str  # runtime_stopped when we asked, else startup_failed or runtime_failure.
    message: str


class Agent:
    def __init__(self, setup: AgentSetup, journal: Journal, on_free: Callable[[], None]) -> None:
        """`on_free` is called whenever the agent may have become able to take a prompt."""
        self._setup = setup
        self._journal = journal
        self._on_free = on_free
        self._diagnostics = setup.diagnostics
        self._peer = rpc.Peer(self, self._write, setup.diagnostics.log)
        self._updates = Updates(journal, setup.harness, setup.diagnostics.redact)
        self._questions = questions.Questions(journal, self._peer, setup.launch["unconstrained"])
        self._stopping: asyncio.Future[Ending] = asyncio.get_running_loop().create_future()
        self._process: AgentProcess | None = None
        self._native_id: str | None = None
        self._replaying = False
        self._unresponsive = False
        self._turn: Turn | None = None
        self._active_at = 0.0
        self.prompted = False

    @property
    def free(self) -> bool:
        alive = self._process and not self._process.gone.done() and not self._stopping.done()
        return bool(alive and self._native_id and not self._turn)

    async def live(self) -> Ending:
        """Run until the agent is gone, leaving no process, turn or question of it open."""
        await self._setup.children.end_all()
        if self._stopping.done():
            return self._stopping.result()
        self._diagnostics.forget_stderr()
        setup = self._setup
        try:
            self._process = process = AgentProcess(
                setup.children, setup.command, setup.launch["cwd"], self._diagnostics, self._read
            )
        except (OSError, ValueError) as error:
            message = self._diagnostics.redact(f"The agent could not be started: {error}")
            return Ending("startup_failed", message)

        handshake = Handshake(self._peer, setup.timeouts.start_step)
        starting = asyncio.ensure_future(self._become_ready(handshake))
        starting.add_done_callback(lambda task: task.cancelled() or task.result())
        endings: list[asyncio.Future[Any]] = [process.gone, self._stopping]
        await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        starting.cancel()
        ending = self._stopping.result() if self._stopping.done() else None
        self._questions.cancel_all()
        fate = await process.stop(patient=not self._unresponsive)

        if ending is None and self._native_id:
            ending = Ending("runtime_failure", f"The agent {fate}.")
        elif ending is None:
            ending = Ending("startup_failed", f"The agent {fate} during {handshake.step}.")
        if ending.reason != "runtime_stopped":
            message = quoting(ending.message, self._diagnostics.recent_stderr())
            ending = ending._replace(message=message)
        if self._turn:
            self._end_turn(self._turn.abandoned(unsuccessful("failed", *ending)))
        return ending

    def stop(self, message: str, reason: str = "runtime_stopped") -> None:
        if not self._stopping.done():
            self._stopping.set_result(Ending(reason, message))

    def prompt(self, command: Json, context: list[str]) -> None:
        """Send a prompt whose `turn_started` is on disk."""
        assert self._process
        self._process.drain_stderr()
        self._diagnostics.forget_stderr()
        self._updates.take_output()
        self.prompted = True
        self._turn = Turn(command, self._setup.harness, self._diagnostics)
        self._active_at = time.monotonic()
        self._watch()
        texts = [*(f"{text}\n\n" for text in context), command["text"]]
        blocks = [{"type": "text", "text": text} for text in texts]
        params = {"sessionId": self._native_id, "prompt": blocks}
        self._peer.request("session/prompt", params, self._answered)

    def cancel(self, outcome: Outcome) -> None:
        """End the running turn, if any, with this outcome: by asking, or else by force."""
        if self._turn and not self._turn.cut_short:
            self._turn.cut_short = outcome
            self._turn.after(self._setup.timeouts.cancel, self._cancel_ignored)
            self._peer.notify("session/cancel", {"sessionId": self._native_id})
            self._questions.cancel_all()

    def respond(self, elicitation_id: str, action: object, content: object) -> None:
        self._questions.respond(elicitation_id, action, content)
        self._active_at = time.monotonic()

    def resume_reading(self) -> None:
        if self._process:
            self._active_at = time.monotonic()
            self._process.resume_reading()

    def notified(self, method: str, params: Json) -> None:
        if method == "session/update" and not self._replaying:
            self._updates.record(as_object(params.get("update")))
        elif method == "$/cancel_request":
            self._questions.withdraw(params.get("requestId"))

    def requested(self, request_id: rpc.RequestId, method: str, params: Json) -> None:
        if method not in questions.METHODS:
            self._peer.refuse(request_id, rpc.METHOD_NOT_FOUND, "Method not found")
            return
        assert self._process
        leaving = self._stopping.done() or self._process.gone.done()
        cancelling = bool(self._turn and self._turn.cut_short)
        self._updates.output.seen = True
        self._questions.ask(request_id, method, params, unwanted=leaving or cancelling)

    def unreadable(self, problem: str) -> None:
        message = f"The agent sent {problem}."
        if self._turn:
            self.cancel(unsuccessful("failed", "runtime_failure", message))
        elif not self._replaying:
            self._updates.notice(message)

    async def _become_ready(self, handshake: Handshake) -> None:
        launch, state = self._setup.launch, self._journal.state
        earlier = None
        if state.native_id and state.prompted:
            earlier = Earlier(state.native_id, state.borrowed, private=launch["home"] is None)
        modes = self._setup.harness.modes(launch["unconstrained"])
        self._replaying = earlier is not None
        try:
            opened = await handshake.run(launch["cwd"], launch["extra_roots"], modes, earlier)
        except StartFailed as failure:
            self._unresponsive = True
            self.stop(
                self._diagnostics.redact(str(failure))[:_MESSAGE_CHARACTERS], "startup_failed"
            )
            return
        assert self._process
        self._replaying = False
        self._native_id = opened.native_id
        for notice in opened.notices:
            self._updates.notice(notice)
        # An agent that answers a load with null still has the options it had.
        if opened.options or not opened.resumed:
            self._updates.publish_options(opened.options)
        self._journal.append(
            "agent_ready", pid=self._process.pid, native_id=opened.native_id, resumed=opened.resumed
        )
        self._on_free()

    def _write(self, data: bytes) -> None:
        assert self._process
        self._process.write(data)

    def _read(self, data: bytes) -> None:
        assert self._process
        self._active_at = time.monotonic()
        self._peer.feed(data)
        if self._journal.backed_up:
            self._process.pause_reading()

    def _answered(self, reply: rpc.Reply) -> None:
        assert self._process
        assert self._turn
        self._process.drain_stderr()
        try:
            ending = self._turn.answered(reply, self._updates.output)
        except Exception:
            # No second answer will come, so the turn has to end here.
            self._diagnostics.log(traceback.format_exc())
            message = "The agent's answer could not be understood."
            ending = self._turn.abandoned(unsuccessful("failed", "runtime_failure", message))
        self._end_turn(ending)
        self._on_free()

    def _end_turn(self, ending: Json) -> None:
        assert self._turn
        self._turn.clear_timer()
        self._turn = None
        self._updates.take_output()
        self._journal.append("turn_ended", **ending)

    def _cancel_ignored(self) -> None:
        self._unresponsive = True
        self.stop("The agent ignored a request to cancel its turn.")

    def _watch(self) -> None:
        """Fail a turn that has been silent too long, if the user has asked for that."""
        assert self._turn
        stall, tool_stall = self._setup.timeouts.stall, self._setup.timeouts.tool_stall
        limit = tool_stall if self._updates.output.open_tools else stall
        waits = [seconds for seconds in (stall, tool_stall) if seconds]
        if limit and not self._journal.state.elicitations and not self._journal.backed_up:
            waits.append(self._active_at + limit - time.monotonic())
            if waits[-1] <= 0:
                message = f"The agent was silent for {limit:g} s."
                self.cancel(unsuccessful("failed", "harness_inactive", message))
                return
        self._turn.after(min(waits, default=None), self._watch)
