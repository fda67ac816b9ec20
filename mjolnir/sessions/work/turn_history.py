"""Finding a session's turns, with the files that were recorded around each."""

from contextlib import suppress

from attrs import frozen
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import within
from mjolnir.model.errors import Conflict, NotFound
from mjolnir.model.history import Point, TurnRecord
from mjolnir.model.snapshot import Snapshot
from mjolnir.protocol import Json
from mjolnir.sessions.session import Session
from mjolnir.store.database import Database
from mjolnir.store.history import turn_record, turn_records

# The worker gives a record up sooner.
_RECORD_SECONDS = 130


@frozen
class TurnHistory:
    _clock: IReactorTime
    _database: Database

    async def turns(self, session: Session, after: int = 0, limit: int = -1) -> list[TurnRecord]:
        await self.settled(session)
        return await self._database.read(turn_records, session.id, after, limit)

    async def before(self, session: Session, turn_id: int) -> Point:
        point = (await self._find(session, turn_id)).before
        if point is None or point.files is None:
            raise Conflict(f"the files were not recorded before turn {turn_id}{_why(session)}")
        return point

    async def around(self, session: Session, turn_id: int) -> tuple[Json, Json]:
        """The snapshots before a turn and after it."""
        await self.settled(session)
        found = await self._find(session, turn_id)
        before = found.before and found.before.files
        if not (before and found.after) or is_unrecorded(session.snapshot, found):
            raise Conflict(f"the changes of turn {turn_id} were not recorded{_why(session)}")
        return before, found.after

    async def settled(self, session: Session) -> None:
        """Wait for the record of a turn that has just ended."""
        with suppress(TimeoutError):
            await within(_RECORD_SECONDS, self._clock, session.until(_is_settled))

    async def _find(self, session: Session, turn_id: int) -> TurnRecord:
        if session.snapshot.conversation.command_of(turn_id):
            raise Conflict(f"turn {turn_id} has not ended")
        found = await self._database.read(turn_record, session.id, turn_id)
        if found is None:
            raise NotFound(f"this session has no turn {turn_id}")
        if found.turn.turn_start_position is None:
            raise Conflict(f"turn {turn_id} never reached the agent")
        return found


def is_unrecorded(session: Snapshot, record: TurnRecord) -> bool:
    """Whether its worker, which is out of reach, has yet to say what the turn changed."""
    return session.conversation.state.unrecorded_turn == record.turn.turn_start_position


def _why(session: Session) -> str:
    environment = session.snapshot.environment
    checkout = environment and environment.checkout
    return ": the directory has no Git" if checkout and not checkout["repositories"] else ""


def _is_settled(session: Snapshot) -> bool:
    return not (session.conversation.state.unrecorded_turn and session.is_attached)
