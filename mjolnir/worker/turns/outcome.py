"""Judging how a turn ended. A turn is `completed` only when all the evidence says so."""

from __future__ import annotations

import re
from typing import NamedTuple

from mjolnir.harnesses.base import ProviderFailure
from mjolnir.protocol.outcomes import OutcomeFields, unsuccessful

_REASONS = {"quota": "quota_limit", "login": "login_expired"}
_SLASH_COMMAND = re.compile(r"\s*/[\w:.-]+(\s|$)")


class TurnAnswer(NamedTuple):
    """What is known of a prompt that the agent answered."""

    stop_reason: str | None
    failure: ProviderFailure | None = None
    cut_short: OutcomeFields | None = None  # Why we cancelled the turn, if we did.
    had_output: bool = True
    slash_command: bool = False
    stderr: str = ""


class TurnVerdict(NamedTuple):
    """An outcome, and what may be worth doing about it."""

    outcome: OutcomeFields
    transient: bool = False
    unfinished: bool = False


def is_slash_command(text: str) -> bool:
    return bool(_SLASH_COMMAND.match(text))


def quoting(message: str, stderr: str) -> str:
    return f"{message} Its standard error ends:\n{stderr}" if stderr else message


def judge(answer: TurnAnswer) -> OutcomeFields:
    outcome = _judge(answer).copy()
    if answer.stop_reason is not None:
        outcome["stop_reason"] = answer.stop_reason
    return outcome


def reconsider(completed: OutcomeFields, reading: str | None, reply: str) -> TurnVerdict:
    """The verdict on a completed turn, given what the reply reader made of its last message."""
    if reading == "question":
        return TurnVerdict({"kind": "input_required", "stop_reason": "awaiting_input"})
    if reading in ("quota", "transient"):
        reason = "quota_limit" if reading == "quota" else "provider_failure"
        failed = completed.copy()
        failed.update({"kind": "failed", "reason": reason, "message": reply})
        return TurnVerdict(failed, transient=reading == "transient")
    return TurnVerdict(completed, unfinished=reading == "unfinished")


def _judge(answer: TurnAnswer) -> OutcomeFields:
    if answer.cut_short:
        return answer.cut_short
    if answer.failure:
        reason = _REASONS.get(answer.failure.kind, "provider_failure")
        return unsuccessful("failed", reason, answer.failure.message)
    stop_reason = (answer.stop_reason or "").lower().replace("_", "").replace("-", "")
    if stop_reason == "endturn":
        if answer.had_output or answer.slash_command:
            return {"kind": "completed"}
        message = quoting("The agent ended the turn without any output.", answer.stderr)
        return unsuccessful("failed", "provider_failure", message)
    if stop_reason == "awaitinginput":
        return {"kind": "input_required"}
    if stop_reason in ("cancelled", "canceled"):
        return unsuccessful("cancelled", "requested_cancellation", "The agent cancelled the turn.")
    if stop_reason == "quotalimit":
        return unsuccessful("failed", "quota_limit", "The agent's usage quota is spent.")
    how = f"the stop reason {answer.stop_reason!r}" if answer.stop_reason else "no stop reason"
    return unsuccessful("failed", "unrecognized_stop_reason", f"The turn ended with {how}.")
