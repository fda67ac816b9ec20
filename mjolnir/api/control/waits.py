"""POST /sessions/{id}/wait"""

from attrs import evolve, field, frozen
from klein import Klein

from mjolnir.api.control import validators
from mjolnir.api.control.shapes import ElicitationJson, UsageJson
from mjolnir.api.control.views import SessionView
from mjolnir.model.helpers import HelperReport, ReportSource
from mjolnir.model.holds import Hold, QuotaRecovery
from mjolnir.model.snapshot import Activity, RelayView, Retry
from mjolnir.model.turns import Diagnostic, Turn, WaitOutcome
from mjolnir.model.waiting import WaitVerdict
from mjolnir.sessions.conversation.waits import TurnSummary, Waits
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.web.handlers import typed


@frozen
class WaitOptions:
    """With `return_on_input`, a pending question ends the wait as `input_required`."""

    timeout_secs: int = field(default=600, validator=validators.wait_seconds)
    return_on_input: bool = False


@frozen
class WaitRequest(WaitOptions):
    turn_id: int | None = field(default=None, validator=validators.not_negative)


@frozen(kw_only=True)
class WaitReply:
    """`turn_id` is the turn that is reported. After `timeout` it goes on, so wait again."""

    outcome: WaitOutcome
    stop_reason: str | None = None
    message: str | None = None
    final_message: str | None = None
    # Set if `final_message` is a sub-agent's report.
    report_source: ReportSource | None = None
    turn_id: int | None = None
    requested_turn_id: int | None = None
    turn_number: int | None = None
    elapsed_ms: int | None = None
    tool_calls: int | None = None
    usage: UsageJson | None = None
    diagnostic: Diagnostic | None = None
    pending_elicitations: tuple[ElicitationJson, ...] | None = None
    capacity_retry: Retry | None = None
    # The same, under the name that some clients read.
    server_retry: Retry | None = None
    # The reply is read before its turn is reported, so a wait never ends in the middle of that.
    retry_assessment_pending: bool = False
    quota_recovery: QuotaRecovery | None = None
    hold: Hold | None = None
    # As on the session. It is also the `message` of an outcome that has no other.
    lost_work: str | None = None
    next: Activity | None = None
    relay: RelayView | None = None
    session: SessionView


async def wait_for(
    waits: Waits, session: Session, turn_id: int | None, options: WaitOptions
) -> WaitReply:
    found = await waits.wait(session, turn_id, options.timeout_secs, options.return_on_input)
    now = session.snapshot
    view = SessionView.of(now)
    reply = _of_session(found, view) if isinstance(found, WaitVerdict) else _of_turn(found, view)
    if isinstance(found, TurnSummary):
        reply = _with_report(reply, found.turn, now.record.report)
    return evolve(
        reply,
        requested_turn_id=turn_id,
        pending_elicitations=now.pending_elicitations
        if reply.outcome == "input_required"
        else None,
        next=None if view.activity_state.state == "idle" else view.activity_state,
        capacity_retry=now.retry,
        server_retry=now.retry,
        hold=now.hold,
        lost_work=now.lost_work,
        message=reply.message or now.lost_work,
        relay=now.relay,
    )


def _with_report(reply: WaitReply, turn: Turn, report: HelperReport | None) -> WaitReply:
    if report is None or report.source is None or turn.completed_ordinal <= report.since:
        return reply
    if (turn.turn_start_position or turn.completed_ordinal) > report.ordinal:
        return reply
    return evolve(reply, final_message=report.text, report_source=report.source)


def _of_session(verdict: WaitVerdict, view: SessionView) -> WaitReply:
    return WaitReply(
        outcome=verdict.outcome, message=verdict.message, turn_id=verdict.turn_id, session=view
    )


def _of_turn(report: TurnSummary, view: SessionView) -> WaitReply:
    turn = report.turn
    return WaitReply(
        outcome=turn.outcome.for_wait,
        stop_reason=turn.outcome.stop_reason,
        message=turn.explanation,
        final_message=report.final_message,
        turn_id=turn.accepted_ordinal,
        turn_number=turn.number,
        elapsed_ms=turn.started_at_ms and max(0, turn.completed_at_ms - turn.started_at_ms),
        tool_calls=report.tool_calls,
        usage=turn.usage,
        diagnostic=turn.diagnostic,
        quota_recovery=turn.quota_recovery,
        session=view,
    )


@frozen
class WaitsResource:
    app = Klein()

    _registry: Registry
    _waits: Waits

    @app.route("/sessions/<session_id>/wait", methods=["POST"])
    @typed()
    async def wait(self, session_id: str, body: WaitRequest) -> WaitReply:
        """Wait for one turn to end or, with no `turn_id`, for the session to settle."""
        return await wait_for(
            self._waits, await self._registry.find(session_id), body.turn_id, body
        )
