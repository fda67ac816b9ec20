"""An agent's turns, one at a time: sending, watching, cancelling and ending each."""

from __future__ import annotations

import asyncio
import importlib
import time
import traceback
from typing import TYPE_CHECKING, Protocol

from mjolnir.protocol import Json, jsonrpc
from mjolnir.protocol.outcomes import OutcomeFields, unsuccessful
from mjolnir.protocol.state import UNREVIEWED
from mjolnir.worker.acp.agent_setup import AgentSetup
from mjolnir.worker.acp.background_tasks import BackgroundTasks
from mjolnir.worker.acp.updates import Updates
from mjolnir.worker.journal.writer import Journal
from mjolnir.worker.questions.open_questions import OpenQuestions
from mjolnir.worker.turns.active_turn import ActiveTurn, TurnEnd
from mjolnir.worker.turns.automatic_prompts import automatic_prompt
from mjolnir.worker.turns.command_intake import accept_own
from mjolnir.worker.turns.endings import end_queued, end_turn
from mjolnir.worker.turns.preambles import carrying, joined_text
from mjolnir.worker.turns.spend_reports import SpendReports
from mjolnir.worker.turns.steering import Steering

if TYPE_CHECKING:
    from mjolnir.protocol.commands import BriefCommand
    from mjolnir.protocol.records import TurnEnding

# How long an agent may take, once it has answered, to write down how its turn ended.
_RECORD_SECONDS = 3
_LOOK_SECONDS = 0.05
_BEHIND_A_STOP = "It was not sent, since the turn before it ran out of quota."


class TurnAgent(Protocol):
    """The agent that the turns run in."""

    peer: jsonrpc.RpcPeer
    updates: Updates
    questions: OpenQuestions
    tasks: BackgroundTasks
    active_at: float

    @property
    def native_id(self) -> str: ...

    def blocks(self, commands: list[Json]) -> list[Json]: ...

    def drain_stderr(self) -> None: ...

    def changed(self) -> None:
        """It may have become able to take something."""

    def kill(self, message: str, reason: str = ...) -> None: ...


class TurnRunner:
    def __init__(self, setup: AgentSetup, journal: Journal, agent: TurnAgent) -> None:
        self._setup = setup
        self._journal = journal
        self._agent = agent
        self._spend_reports = SpendReports(setup, journal)
        self.running: ActiveTurn | None = None
        self.prompted = False
        self.credential: str | None = None

    def prompt(self, command: Json, preambles: list[Json]) -> None:
        """Send a prompt whose `turn_started` is on disk."""
        self._begin(command, preambles, own=False)
        params = {
            "sessionId": self._agent.native_id,
            "prompt": self._agent.blocks([*preambles, command]),
        }
        self._agent.peer.request("session/prompt", params, self._answered)
        if self._setup.jev and not self.prompted:
            # While the model thinks, it holds up neither the worker's start nor the turn's end.
            importlib.import_module("mjolnir.replies")
        self.prompted = True

    def adopt_own(self) -> None:
        """Record the turn that the agent has begun by itself, unless one of ours is running."""
        if (own := self._agent.tasks.own_turn) and not self.running:
            command = accept_own(
                self._journal, {"kind": "prompt", "origin": "agent", "text": own.description}
            )
            self._journal.append({"type": "turn_started", "command_id": command["command_id"]})
            self._begin(command, [], own=True)

    def own_ended(self, state: str) -> None:
        if (turn := self.running) and turn.own and not turn.end:
            self._conclude(turn, turn.task_ended(state, self._agent.updates.output))

    def cancel(self, outcome: OutcomeFields) -> None:
        """End the running turn, if any, with this outcome: by asking, or else by force."""
        turn, agent = self.running, self._agent
        if not turn or turn.cut_short:
            return
        turn.cut_short = outcome
        if turn.end:
            return
        turn.after(self._setup.timeouts.cancel, self._cancel_ignored)
        agent.peer.notify("session/cancel", {"sessionId": agent.native_id})
        agent.questions.cancel_all()

    def abandon(self, outcome: OutcomeFields) -> None:
        """The agent is gone."""
        if turn := self.running:
            turn.end = turn.end or turn.abandoned(outcome)
            self._record_end(turn)

    def _begin(self, command: Json, preambles: list[Json], own: bool) -> None:
        agent = self._agent
        agent.drain_stderr()
        self._setup.agent_log.forget_stderr()
        agent.updates.take_output()
        agent.tasks.forget_ended()
        agent.active_at = time.monotonic()
        steering = Steering(
            self._journal, agent.peer, command["command_id"], self._steering_answered
        )
        self.running = ActiveTurn(command, preambles, self._setup, steering, own)
        self._spend_reports.turn_began()
        self._watch()

    def _answered(self, reply: jsonrpc.Reply) -> None:
        turn = self.running
        assert turn
        self._judge(turn, reply, time.monotonic() + _RECORD_SECONDS)

    def _judge(self, turn: ActiveTurn, reply: jsonrpc.Reply, deadline: float) -> None:
        if turn is not self.running:
            return
        self._agent.drain_stderr()
        output = self._agent.updates.output
        try:
            recorded = turn.recorded_end(reply, output, self._agent.native_id)
            if recorded is None and time.monotonic() < deadline:
                loop = asyncio.get_running_loop()
                loop.call_later(_LOOK_SECONDS, self._judge, turn, reply, deadline)
                return
            end = turn.answered(reply, output, self.credential, recorded)
        except Exception:
            # No second answer will come, so the turn has to end here.
            self._setup.agent_log.log(traceback.format_exc())
            message = "The agent's answer could not be understood."
            end = turn.abandoned(unsuccessful("failed", "runtime_failure", message))
        self._conclude(turn, end)

    def _conclude(self, turn: ActiveTurn, end: TurnEnd) -> None:
        turn.end = end
        if turn.steering.pending:
            turn.after(self._setup.timeouts.cancel, self._finish)
        else:
            self._finish()

    def _steering_answered(self) -> None:
        if self.running and self.running.end:
            self._finish()
        else:
            self._agent.changed()

    def _finish(self) -> None:
        assert self.running
        self._record_end(self.running)
        self._agent.tasks.await_reaction()
        self.adopt_own()
        self._agent.changed()

    def _record_end(self, turn: ActiveTurn) -> None:
        assert turn.end
        self.running = None
        turn.clear_timer()
        turn.steering.close()
        self._spend_reports.turn_is_ending()
        output, (verdict, details) = self._agent.updates.take_output(), turn.end
        ending: TurnEnding = {"outcome": verdict.outcome, **details}
        if (
            turn.preambles
            and self._setup.harness.forgets_failed_prompts
            and "reason" in verdict.outcome
        ):
            brief: BriefCommand = {"kind": "brief", "text": joined_text(turn.preambles)}
            accept_own(self._journal, carrying(brief, turn.preambles))
        now_ms = time.time_ns() // 10**6
        fields = automatic_prompt(
            self._setup.policy, self._journal.index, verdict, output.had_tools, now_ms
        )
        if fields and not turn.cut_short:
            prompt = accept_own(self._journal, fields)
            if prompt["origin"] == "retry":
                ending["retried_as"] = prompt["command_id"]
        is_spent = verdict.outcome.get("reason") == "quota_limit"
        if is_spent and self._setup.policy.continues:
            from mjolnir.worker.turns.quota_resets import quota_recovery

            if recovery := quota_recovery(verdict.outcome["message"], output.quota, now_ms / 1000):
                ending["quota_recovery"] = recovery
        end_turn(self._journal, turn.command["command_id"], ending)
        state = self._journal.state
        watched = {state.commands[key].purpose for key in state.open("meter")}
        is_judged = "quota" in watched and bool(is_spent or output.quota)
        if is_spent and state.queue:
            # They would meet the same limit, so they wait for its reset if the daemon can know it.
            if "quota_recovery" in ending or (is_judged and output.quota):
                is_judged = True
            else:
                end_queued(self._journal, state.queue, "rejected", "quota_limit", _BEHIND_A_STOP)
        if "budget" in watched or is_judged or verdict.outcome.get("reason") == "login_expired":
            accept_own(self._journal, {"kind": "limit", "purpose": UNREVIEWED})

    def _cancel_ignored(self) -> None:
        self._agent.kill("The agent ignored a request to cancel its turn.")

    def _watch(self) -> None:
        """Fail a turn that has been silent too long, if the user has asked for that."""
        assert self.running
        stall, tool_stall = self._setup.timeouts.stall, self._setup.timeouts.tool_stall
        limit = tool_stall if self._agent.updates.output.open_tools else stall
        waits = [seconds for seconds in (stall, tool_stall) if seconds]
        if limit and not self._journal.state.elicitations and not self._journal.backed_up:
            waits.append(self._agent.active_at + limit - time.monotonic())
            if waits[-1] <= 0:
                message = f"The agent was silent for {limit:g} s."
                self.cancel(unsuccessful("failed", "harness_inactive", message))
                return
        self.running.after(min(waits, default=None), self._watch)
