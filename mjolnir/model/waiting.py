"""The rules of `wait`: when it answers, and with which outcome. Pure."""

from attrs import frozen

from mjolnir.model.session import Phase
from mjolnir.model.snapshot import Snapshot
from mjolnir.model.turns import WaitOutcome


@frozen
class Ended:
    """Report how the command accepted at this ordinal ended."""

    ordinal: int


@frozen
class WaitVerdict:
    """Report something about the session instead."""

    outcome: WaitOutcome
    message: str | None = None
    turn_id: int | None = None


Answer = Ended | WaitVerdict


def answer(session: Snapshot, turn_id: int | None, return_on_input: bool) -> Answer | None:
    """None means that the wait goes on."""
    record, conversation = session.record, session.conversation
    if session.is_gone:
        return WaitVerdict("stopped", "the session was destroyed")
    if turn_id is not None and conversation.has_ended(turn_id) and not _cut_off(session, turn_id):
        return _reported(session, turn_id)
    if turn_id is not None and turn_id > conversation.cursor and session.takes_prompts:
        # A turn's id is given out only once it is stored, so this one will not be found.
        return Ended(turn_id)
    if record.phase.is_starting or record.phase.is_closing:
        return None
    if record.phase is Phase.PARKED and turn_id is None and conversation.last_turn:
        return Ended(conversation.last_turn.accepted_ordinal)
    if record.phase is Phase.LAUNCH_FAILED:
        return WaitVerdict("error", record.error)
    if not record.phase.is_live:
        return WaitVerdict("stopped", record.error or f"the session is {session.lifecycle}")
    if return_on_input and session.pending_elicitations:
        return WaitVerdict("input_required", turn_id=conversation.turn_id)
    if turn_id is not None or not session.is_idle or session.owes_report:
        return None
    return _settled(session)


def _settled(session: Snapshot) -> Answer | None:
    state, last = session.conversation.state, session.conversation.standing_turn
    if state.open("mail") and state.open("barrier"):
        # The mail may start a turn as soon as the checkpoint or the upload is over.
        return None
    if session.error is not None:
        return WaitVerdict("error", session.error)
    return WaitVerdict("finished") if last is None else Ended(last.accepted_ordinal)


def _reported(session: Snapshot, turn_id: int) -> Answer | None:
    """A helper's turn is over once it has reported, which may take it another turn."""
    report, last = session.record.report, session.conversation.last_turn
    is_latest = last is not None and last.accepted_ordinal == turn_id
    if report is None or turn_id > report.ordinal or (is_latest and session.owes_report):
        is_coming = session.owes_report and session.record.phase.can_be_prompted
        return None if is_coming else Ended(turn_id)
    if report.source is not None or turn_id <= report.since or last is None:
        return Ended(turn_id)
    if report.is_final and last.outcome.succeeded:
        return WaitVerdict("stopped", report.text, turn_id)
    return Ended(turn_id if last.outcome.succeeded else last.accepted_ordinal)


def _cut_off(session: Snapshot, turn_id: int) -> bool:
    """Whether putting the session away is what ended this turn."""
    last = session.conversation.last_turn
    is_parked = session.record.phase in (Phase.PARKING, Phase.PARKED)
    is_away = session.lifecycle in ("suspending", "suspended") and not is_parked
    return bool(
        is_away and last and last.accepted_ordinal == turn_id and last.outcome.kind == "cancelled"
    )


def timed_out(session: Snapshot, turn_id: int | None, seconds: int, now_ms: int) -> WaitVerdict:
    """Says enough to tell a turn that is working from one that is stuck or out of sight."""
    running = session.conversation.turn_id
    message = f"no outcome after {seconds} s: {_doing(session, now_ms)}"
    return WaitVerdict("timeout", message, turn_id or running)


def _doing(session: Snapshot, now_ms: int) -> str:
    conversation = session.conversation
    if not session.record.phase.is_live:
        return f"the session is {session.lifecycle}" + _aside(session.progress)
    if not session.is_attached:
        return "the worker cannot be reached" + _aside(session.relay_detail)
    if session.pending_elicitations:
        return "the agent is waiting for an answer to its question"
    if (heard_ms := session.activity.last_activity_at_ms) is not None:
        silence = max(0, now_ms - heard_ms) // 1000
        return f"turn {conversation.turn_id} is running; last activity {silence} s ago"
    return _between_turns(session)


def _between_turns(session: Snapshot) -> str:
    conversation = session.conversation
    if session.is_in_terminal:
        return "the session was handed to a terminal, until it is restarted"
    if session.stalled_by is not None:
        return f"the session is {session.stalled_by}"
    if session.retry is not None:
        return f"retry {session.retry.attempt} is waiting to be sent"
    if session.owes_report and not conversation.state.queue:
        return "the sub-agent has not handed back"
    if session.tasks:
        return "a background task is still running"
    if conversation.state.agent == "starting":
        return "the agent is starting"
    return "prompts are queued" if conversation.state.queue else "the session is not idle"


def _aside(detail: str | None) -> str:
    return f" ({detail})" if detail else ""
