"""Routes that list a session's turns, rewind it, and find the turn that broke a check."""

from attrs import frozen
from klein import Klein

from mjolnir.ledger.service import Ledger
from mjolnir.model.history import TurnRecord, is_abandoned
from mjolnir.model.snapshot import Snapshot
from mjolnir.model.spend import DOLLAR, Sums
from mjolnir.sessions.lifecycle.rewind_requests import RewindRequests
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.work.bisects import Bisects
from mjolnir.sessions.work.turn_history import TurnHistory, is_unrecorded
from mjolnir.shapes.history import Bisected, LoggedTurn, RewindRequest, Rewound, TurnLog
from mjolnir.shapes.transcript import PageQuery
from mjolnir.shapes.work import CheckRequest
from mjolnir.web.handlers import typed


@frozen
class TurnsResource:
    app = Klein()

    _registry: Registry
    _history: TurnHistory
    _ledger: Ledger
    _rewinds: RewindRequests
    _bisects: Bisects

    @app.route("/sessions/<session_id>/turns", methods=["GET"])
    @typed()
    async def turns(self, session_id: str, query: PageQuery) -> TurnLog:
        """List the turns that have ended, oldest first. Go on from `next_after_seq`."""
        session = await self._registry.find(session_id)
        # One more, since a turn's spend is what comes before the next turn.
        found = await self._history.turns(session, query.after_seq, query.size + 1)
        now, page = session.snapshot, found[: query.size]
        starts = [each.turn.started_at_ms or 0 for each in found]
        if running := now.conversation.state.turn:
            starts.append(running.started_at_ms)
        spends = await self._ledger.of_turns(session.id, starts)
        last = now.conversation.last_rewind
        return TurnLog(
            tuple(_logged(now, each, spend) for each, spend in zip(page, spends, strict=False)),
            page[-1].turn.completed_ordinal if page else query.after_seq,
            can_undo=bool(last and last.undo),
        )

    @app.route("/sessions/<session_id>/rewind", methods=["POST"])
    @typed()
    async def rewind(self, session_id: str, body: RewindRequest) -> Rewound:
        """Put the files and the conversation back to just before a turn. The session must be idle.

        With `undo`, go to where the last rewind began. It answers once the agent is ready again.
        """
        session = await self._registry.find(session_id)
        if body.before_turn_id is None:
            return await self._rewinds.undo_rewind(session)
        return await self._rewinds.rewind(session, body.before_turn_id)

    @app.route("/sessions/<session_id>/bisect", methods=["POST"])
    @typed()
    async def bisect(self, session_id: str, body: CheckRequest) -> Bisected:
        """Find the turn that broke a check, in scratch checkouts. Hanging up stops it."""
        session = await self._registry.find(session_id)
        return await self._bisects.bisect(session, body.command, body.timeout_secs)


def _logged(session: Snapshot, record: TurnRecord, spend: Sums) -> LoggedTurn:
    turn, position = record.turn, record.turn.turn_start_position or 0
    changed = None if is_unrecorded(session, record) else record.changed
    return LoggedTurn(
        turn_id=turn.accepted_ordinal,
        position=position,
        started_at_ms=turn.started_at_ms or 0,
        completed_at_ms=turn.completed_at_ms,
        prompt=record.prompt,
        outcome=turn.outcome.for_wait,
        files=tuple(changed["paths"]) if changed else (),
        file_count=changed["count"] if changed else None,
        cost_usd=spend.cost / DOLLAR if spend.cost else None,
        can_rewind=bool(record.before and record.before.files),
        abandoned=is_abandoned(position, session.conversation.abandoned),
    )
