"""Accepting a request to rewind a session, or to undo its last rewind."""

from attrs import frozen

from mjolnir.model import codec
from mjolnir.model.errors import Conflict
from mjolnir.model.history import Point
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

    async def rewind(self, session: Session, turn_id: int | None) -> Rewound:
        """To just before a turn or, with none, to where the last rewind began."""
        require_top_level(session)
        await self._extensions.require_unused(session)
        if obstacle := self._obstacle(session):
            raise Conflict(f"{obstacle}; stop that first, or wait for it to end")
        point = _undo(session) if turn_id is None else await self._history.before(session, turn_id)
        parameters = {"point": codec.to_json(point), "turn_id": turn_id, "only_if_idle": True}
        done = await (await self._runner.request(session, Lifecycle.rewind, parameters)).outcome()
        return Rewound(done["recall"], tuple(done["notices"]))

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


def _undo(session: Session) -> Point:
    last = session.snapshot.conversation.last_rewind
    if last is None or last.undo is None:
        raise Conflict("this session has not been rewound")
    return last.undo
