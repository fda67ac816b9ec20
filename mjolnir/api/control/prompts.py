"""Routes that send prompts, wait for turns, interrupt them and list what was not sent."""

from functools import partial
from typing import Annotated

from attrs import evolve, frozen
from klein import Klein
from twisted.internet.interfaces import IReactorTime

from mjolnir.api.control.attachments import files_of
from mjolnir.api.control.views import session_view
from mjolnir.concurrency import InThread
from mjolnir.model.helpers import HelperReport
from mjolnir.model.turns import Turn
from mjolnir.model.waiting import WaitVerdict
from mjolnir.sessions.conversation.prompts import Prompts
from mjolnir.sessions.conversation.unsent_prompts import UnsentPrompts
from mjolnir.sessions.conversation.waits import TurnSummary, Waits
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.shapes.annotations import Status, unread
from mjolnir.shapes.attachments import BODY_BYTES
from mjolnir.shapes.prompts import (
    Accepted,
    InterruptRequest,
    PromptRequest,
    UnsentChoice,
    UnsentList,
    WaitOptions,
    WaitReply,
    WaitRequest,
)
from mjolnir.shapes.sessions import SessionView
from mjolnir.stopwatch import Stopwatch
from mjolnir.web.handlers import typed


@frozen
class PromptsResource:
    app = Klein()

    _clock: IReactorTime
    _registry: Registry
    _prompts: Prompts
    _waits: Waits
    _in_thread: InThread

    @app.route("/sessions/<session_id>/prompt", methods=["POST"])
    @typed(status=202, limit=BODY_BYTES)
    async def prompt(
        self, session_id: str, body: PromptRequest
    ) -> Accepted | Annotated[WaitReply, Status(200)]:
        """Send a prompt. With `wait`, go on to wait for its turn, and answer 200 as that does."""
        session = await self._registry.find(session_id)
        files = await files_of(self._in_thread, body.attachments)
        send = partial(
            self._prompts.send, session, body.text, body.command_id, files=files, queue=body.queue
        )
        if body.wait is None:
            return Accepted(await send())
        watch, seconds = Stopwatch(self._clock), body.wait.timeout_secs
        turn_id = await send(seconds=seconds)
        left = max(1, seconds - int(watch.elapsed))
        return await wait_for(self._waits, session, turn_id, evolve(body.wait, timeout_secs=left))

    @app.route("/sessions/<session_id>/interrupt-turn", methods=["POST"])
    @typed(status=202)
    async def interrupt(self, session_id: str, body: InterruptRequest) -> None:
        """Cancel the running turn, and withdraw any prompt that is held for a starting session."""
        await self._prompts.interrupt(await self._registry.find(session_id), body.turn_id)


async def wait_for(
    waits: Waits, session: Session, turn_id: int | None, options: WaitOptions
) -> WaitReply:
    found = await waits.wait(session, turn_id, options.timeout_secs, options.return_on_input)
    now = session.snapshot
    view = session_view(now)
    reply = _of_session(found, view) if isinstance(found, WaitVerdict) else _of_turn(found, view)
    if isinstance(found, TurnSummary):
        reply = _with_report(reply, found.turn, now.record.report)
    is_asking = reply.outcome == "input_required"
    return evolve(
        reply,
        requested_turn_id=turn_id,
        # A list differs from the default, so it is sent even if it is empty.
        pending_elicitations=unread(list(now.pending_elicitations) if is_asking else ()),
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
        usage=unread(turn.usage),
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


@frozen
class UnsentResource:
    app = Klein()

    _registry: Registry
    _unsent: UnsentPrompts

    @app.route("/sessions/<session_id>/unsent-prompts", methods=["GET"])
    @typed()
    async def list(self, session_id: str) -> UnsentList:
        """List the prompts that were accepted and did not reach the agent, the oldest first."""
        return UnsentList(tuple(await self._unsent.of(await self._registry.find(session_id))))

    @app.route("/sessions/<session_id>/unsent-prompts/send", methods=["POST"])
    @typed(status=202)
    async def send(self, session_id: str, body: UnsentChoice) -> Accepted:
        """Queue an unsent prompt again, and take it off the list."""
        return Accepted(await self._unsent.send(await self._registry.find(session_id), body.id))

    @app.route("/sessions/<session_id>/unsent-prompts/discard", methods=["POST"])
    @typed(status=204)
    async def discard(self, session_id: str, body: UnsentChoice) -> None:
        """Take an unsent prompt off the list."""
        await self._unsent.discard(await self._registry.find(session_id), body.id)
