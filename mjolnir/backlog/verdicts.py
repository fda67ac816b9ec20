"""What a task's session has come to, whatever its agent says. Pure."""

from typing import Literal, NamedTuple

from mjolnir.model.session import Phase
from mjolnir.model.snapshot import Snapshot

_CUT_OFF = ("worker_restarted", "runtime_failure", "runtime_stopped", "harness_inactive")


class Verdict(NamedTuple):
    kind: Literal["working", "needs_person", "finished", "cut_off", "never_started", "failed"]
    reason: str | None = None


def verdict_of(session: Snapshot) -> Verdict:
    phase, conversation = session.record.phase, session.conversation
    if phase in (Phase.DESTROYING, Phase.DESTROYED):
        return Verdict("failed", "its session was destroyed")
    if phase is Phase.LAUNCH_FAILED:
        return Verdict("never_started", session.record.error)
    if phase is Phase.FAILED:
        return Verdict("failed", session.record.error or "its session failed")
    if phase.is_starting or phase.is_closing or (phase.is_live and not session.is_attached):
        return Verdict("working")
    if questions := session.pending_elicitations:
        return Verdict("needs_person", f"the agent asks: {questions[0].get('message', '')}")
    if (hold := session.stalled_by) and hold.reason == "budget":
        return Verdict("failed", hold.message)
    is_busy = conversation.state.turn or conversation.state.queue or session.quota_recovery
    if is_busy and not phase.is_live:
        return Verdict("needs_person", "its session was suspended with a prompt queued")
    return Verdict("working") if is_busy else _of_last_turn(session)


def check_prompt(command: str, outcome: str, output: str) -> str:
    return (
        f"The task is not done, since its check {outcome}.\n\n{_indented(output)}\n"
        f"The check is: {command}\nFix the cause, and do not weaken the check."
    )


def restart_prompt(text: str) -> str:
    return (
        f"Your last turn was cut off, and you may not have seen your task, which is:\n\n"
        f"{_indented(text)}\nSee what has been done already, and finish the rest."
    )


def _of_last_turn(session: Snapshot) -> Verdict:
    last = session.conversation.last_turn
    if last is None:
        return Verdict("failed", session.error or "its prompt did not reach the agent")
    match last.outcome.kind:
        case "completed":
            return Verdict("finished")
        case "input_required":
            return Verdict("needs_person", "the agent has asked you something")
        case "cancelled":
            return Verdict("needs_person", "its turn was stopped; prompt its session to go on")
    return Verdict("cut_off" if last.outcome.reason in _CUT_OFF else "failed", last.explanation)


def _indented(text: str) -> str:
    return "".join(f"    {line}\n" for line in text.splitlines())
