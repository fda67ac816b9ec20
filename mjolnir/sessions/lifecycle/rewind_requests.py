"""Accepting a request to rewind a session, or to undo its last rewind or sync."""

from attrs import frozen

from mjolnir.model import codec
from mjolnir.model.errors import Conflict
from mjolnir.model.history import Point, is_abandoned
from mjolnir.sessions.extensions import Extensions
from mjolnir.sessions.lifecycle.gate import require_top_level
from mjolnir.sessions.lifecycle.machine import Lifecycle
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.sessions.work.turn_history import TurnHistory
from mjolnir.shapes.history import Rewound


@frozen
class RewindRequests:
    _registry: Registry
    _history: TurnHistory
    _runner: Runner
    _extensions: Extensions

    async def rewind(self, session: Session, turn_id: int) -> Rewound:
        await self._require_idle(session)
        point = await self._history.before(session, turn_id)
        return await self._go_to(session, point, f"Rewound to before turn {turn_id}.")

    async def undo_rewind(self, session: Session) -> Rewound:
        await self._require_idle(session)
        last = session.snapshot.conversation.last_rewind
        if last is None or last.undo is None:
            raise Conflict("this session has not been rewound")
        return await self._go_to(session, last.undo, "The last rewind was undone.", is_whole=True)

    async def undo_sync(self, session: Session) -> Rewound:
        await self._require_idle(session)
        point, conversation = session.record.before_sync, session.snapshot.conversation
        if point is None or is_abandoned(point.position, conversation.abandoned):
            raise Conflict("this session has no sync to undo")
        last = conversation.last_turn
        is_whole = last is None or last.completed_ordinal < point.position
        return await self._go_to(session, point, "The last sync was undone.", is_whole)

    async def _go_to(
        self, session: Session, point: Point, text: str, is_whole: bool = False
    ) -> Rewound:
        parameters = {"point": codec.to_json(point), "text": text, "is_whole": is_whole}
        run = await self._runner.request(
            session, Lifecycle.rewind, parameters | {"only_if_idle": True}
        )
        done = await run.outcome()
        return Rewound(done["recall"], tuple(done["notices"]))

    async def _require_idle(self, session: Session) -> None:
        require_top_level(session)
        await self._extensions.require_unused(session)
        if obstacle := self._obstacle(session):
            raise Conflict(f"{obstacle}; stop that first, or wait for it to end")

    def _obstacle(self, session: Session) -> str | None:
        if not session.record.phase.is_live:
            return None
        if session.snapshot.conversation.state.queue:
            return "a prompt is queued"
        helpers = (each for each in self._registry.sharing(session.id) if each.record.helper)
        working = (
            f"the sub-agent {h.id} is still working" for h in helpers if h.snapshot.is_engaged
        )
        return session.snapshot.busy_with or next(working, None)
