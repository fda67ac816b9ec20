"""One prompt in the agent's hands: its timers, and the record of how it ended."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable

from mjolnir.harnesses.base import Harness, TurnReport
from mjolnir.worker.diagnostics import Diagnostics
from mjolnir.worker.outcome import Answer, judge
from mjolnir.worker.rpc import Reply
from mjolnir.worker.untrusted import as_text, present
from mjolnir.worker.updates import TurnOutput
from mjolnir.worker.wire import Evidence, Json, Outcome

_SLASH_COMMAND = re.compile(r"\s*/[\w:.-]+(\s|$)")
_MESSAGE_CHARACTERS = 8000
_STOP_REASON_CHARACTERS = 200


def is_slash_command(text: str) -> bool:
    return bool(_SLASH_COMMAND.match(text))


class Turn:
    def __init__(self, command: Json, harness: Harness, diagnostics: Diagnostics) -> None:
        self._command = command
        self._harness = harness
        self._diagnostics = diagnostics
        self._timer: asyncio.TimerHandle | None = None
        # Why we are cancelling it. Whatever the agent answers, this is then the outcome.
        self.cut_short: Outcome | None = None

    def after(self, seconds: float | None, callback: Callable[[], None]) -> None:
        """Set the turn's one timer, which ends with the turn. None clears it."""
        self.clear_timer()
        if seconds is not None:
            self._timer = asyncio.get_running_loop().call_later(seconds, callback)

    def clear_timer(self) -> None:
        if self._timer:
            self._timer.cancel()

    def answered(self, reply: Reply, output: TurnOutput) -> Json:
        """The fields of `turn_ended`, for the agent's answer."""
        report = TurnReport(*reply, list(output.session_info), output.last_message)
        failure = self._harness.failure(report)
        if failure:
            failure = failure._replace(message=self._shown(failure.message))
        stop_reason = as_text((reply.result or {}).get("stopReason"))
        answer = Answer(
            stop_reason=stop_reason and stop_reason[:_STOP_REASON_CHARACTERS],
            failure=failure,
            cut_short=self.cut_short,
            had_output=output.seen,
            slash_command=is_slash_command(self._command["text"]),
            stderr=self._diagnostics.recent_stderr(),
        )
        evidence: Evidence = {"kind": "completed", "stop_reason": answer.stop_reason or ""}
        if reply.error is not None:
            evidence = {"kind": "rejected", "message": self._shown(str(reply.error.get("message")))}
        diagnostic = None
        if failure and not self.cut_short:
            diagnostic = present(
                message=failure.message,
                code=failure.code and self._shown(failure.code),
                http_status=failure.http_status,
                reset_at=failure.reset_at,
            )
        return present(
            command_id=self._command["command_id"],
            outcome=judge(answer),
            evidence=evidence,
            usage=self._harness.usage(report),
            diagnostic=diagnostic,
        )

    def abandoned(self, outcome: Outcome) -> Json:
        """The fields of `turn_ended`, when no answer will come."""
        outcome = self.cut_short or outcome
        evidence: Evidence = {"kind": "interrupted", "message": outcome["message"]}
        return {"command_id": self._command["command_id"], "outcome": outcome, "evidence": evidence}

    def _shown(self, text: str) -> str:
        return self._diagnostics.redact(text)[:_MESSAGE_CHARACTERS]
