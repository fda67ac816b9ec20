"""One prompt in the agent's hands: its timer, and the record of how it ended."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from mjolnir.harnesses.base import AgentReport, ProviderFailure
from mjolnir.protocol import Json
from mjolnir.protocol.json_values import as_text, present
from mjolnir.protocol.jsonrpc import Reply
from mjolnir.protocol.outcomes import EvidenceFields, OutcomeFields
from mjolnir.worker.acp.agent_command import agent_home
from mjolnir.worker.acp.agent_setup import AgentSetup
from mjolnir.worker.acp.updates import TurnOutput
from mjolnir.worker.turns.outcome import (
    TurnAnswer,
    TurnVerdict,
    is_slash_command,
    judge,
    reconsider,
)
from mjolnir.worker.turns.steering import Steering

if TYPE_CHECKING:
    from mjolnir.protocol.records import TurnDetails

_MESSAGE_CHARACTERS = 8000
_STOP_REASON_CHARACTERS = 200


class TurnEnd(NamedTuple):
    verdict: TurnVerdict
    details: TurnDetails


class ActiveTurn:
    def __init__(
        self, command: Json, preambles: list[Json], setup: AgentSetup, steering: Steering, own: bool
    ) -> None:
        self.command = command
        self.steering = steering
        self.preambles = preambles  # The briefs and mail that went with it.
        self.own = own  # Whether the agent began it by itself.
        self._setup = setup
        self._began_at = time.time()
        self._timer: asyncio.TimerHandle | None = None
        # Why we are cancelling it. Whatever the agent answers, this is then the outcome.
        self.cut_short: OutcomeFields | None = None
        # Set once the agent has answered. The record waits for an answer to any steering.
        self.end: TurnEnd | None = None

    def after(self, seconds: float | None, callback: Callable[[], None]) -> None:
        """Set the turn's one timer, which ends with the turn. None clears it."""
        self.clear_timer()
        if seconds is not None:
            self._timer = asyncio.get_running_loop().call_later(seconds, callback)

    def clear_timer(self) -> None:
        if self._timer:
            self._timer.cancel()

    def recorded_end(self, reply: Reply, output: TurnOutput, native_id: str) -> Json | None:
        """None while the agent has yet to write down how the turn ended."""
        if self.cut_short or (reply.result or {}).get("stopReason") != "end_turn":
            return {}
        home, said = agent_home(self._setup.launch), output.last_message
        return self._setup.harness.recorded_end(home, native_id, self._began_at, said)

    def answered(
        self, reply: Reply, output: TurnOutput, credential: str | None, recorded: Json | None
    ) -> TurnEnd:
        harness = self._setup.harness
        info, notices = list(output.session_info), list(output.usage_notices)
        report = AgentReport(*reply, info, output.last_message, notices, credential, recorded)
        stop_reason = as_text((reply.result or {}).get("stopReason"))
        answer = TurnAnswer(
            stop_reason=stop_reason and stop_reason[:_STOP_REASON_CHARACTERS],
            failure=harness.failure(report),
            had_output=output.seen,
            slash_command=is_slash_command(self.command["text"]),
            stderr=self._setup.agent_log.recent_stderr(),
        )
        evidence: EvidenceFields = {"kind": "completed", "stop_reason": answer.stop_reason or ""}
        if reply.error is not None:
            evidence = {"kind": "rejected", "message": self._shown(str(reply.error.get("message")))}
        if harness.quota_stop_reason and answer.failure and answer.failure.kind == "quota":
            answer = answer._replace(stop_reason=harness.quota_stop_reason)
        details: TurnDetails = {"evidence": evidence}
        if (usage := harness.usage(report)) is not None:
            details["usage"] = usage
        return self._judged(answer, output, details)

    def task_ended(self, state: str, output: TurnOutput) -> TurnEnd:
        """For a turn that the agent began, which ends with a task's state and no answer."""
        answer = TurnAnswer("end_turn" if state == "completed" else "cancelled")
        if state == "failed":
            words = output.last_message.strip() or "The agent's own turn failed."
            answer = TurnAnswer(None, ProviderFailure.from_message(words))
        evidence: EvidenceFields = {"kind": "completed", "stop_reason": answer.stop_reason or state}
        return self._judged(answer, output, {"evidence": evidence})

    def abandoned(self, outcome: OutcomeFields) -> TurnEnd:
        """When no answer will come."""
        outcome = self.cut_short or outcome
        evidence: EvidenceFields = {"kind": "interrupted", "message": outcome["message"]}
        return TurnEnd(TurnVerdict(outcome), {"evidence": evidence})

    def _judged(self, answer: TurnAnswer, output: TurnOutput, details: TurnDetails) -> TurnEnd:
        failure = None if self.cut_short else answer.failure
        if failure:
            failure = failure._replace(message=self._shown(failure.message))
            details["diagnostic"] = present(
                message=failure.message,
                code=failure.code and self._shown(failure.code),
                http_status=failure.http_status,
                reset_at=failure.reset_at,
            )
        outcome = judge(answer._replace(failure=failure, cut_short=self.cut_short))
        verdict = TurnVerdict(outcome, transient=bool(failure and failure.kind == "transient"))
        # Words that a tool call followed are not how the turn ended.
        if outcome["kind"] == "completed" and self._setup.jev and not output.message_ended:
            from mjolnir.replies import read_reply

            reading = read_reply(output.last_message)
            verdict = reconsider(outcome, reading, self._shown(output.last_message.strip()))
        return TurnEnd(verdict, details)

    def _shown(self, text: str) -> str:
        return self._setup.agent_log.redact(text)[:_MESSAGE_CHARACTERS]
