"""Accepting a request to destroy a session, and saying beforehand what that would lose."""

from attrs import frozen
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import within
from mjolnir.disk_reserve import FOR_DESTROYING
from mjolnir.model.errors import Refusal, Unavailable
from mjolnir.sessions.lifecycle.machine import Lifecycle
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.session import Session
from mjolnir.sessions.upkeep.disk_space import DiskSpace
from mjolnir.sessions.work.access import WorkAccess
from mjolnir.shapes.lifecycle import Losses
from mjolnir.store.database import Database
from mjolnir.store.sessions import is_published

_LOOK_SECONDS = 20


@frozen
class DestroyRequests:
    _clock: IReactorTime
    _database: Database
    _runner: Runner
    _work: WorkAccess
    _disk: DiskSpace

    async def destroy(self, session: Session, abandon: bool) -> None:
        await self._disk.make_room(FOR_DESTROYING)
        await self._runner.request(session, Lifecycle.abandon if abandon else Lifecycle.destroy)

    async def losses(self, session: Session) -> Losses:
        now, is_out_of_reach = session.snapshot, False
        try:
            files = await within(_LOOK_SECONDS, self._clock, self._files(session))
        except (Refusal, TimeoutError) as error:
            files = f"Its files could not be looked at: {str(error) or 'there was no answer'}."
            is_out_of_reach = isinstance(error, Unavailable | TimeoutError)
        waiting = len(now.conversation.state.queue) + now.unsent_prompts
        others = [
            now.record.phase.is_live and now.conversation.state.turn and "A turn is running.",
            waiting and f"{waiting} prompt{' has' if waiting == 1 else 's have'} not been run.",
        ]
        return Losses(tuple(str(each) for each in (files, *others) if each), is_out_of_reach)

    async def _files(self, session: Session) -> str | None:
        record, environment = session.record, session.snapshot.environment
        if record.helper:
            return None
        if environment and environment.checkout:
            return await self._work.unpublished(session, with_ignored=True)
        if record.checkpoint is None or await self._database.read(is_published, session.id):
            return None
        return record.unpublished_work or "Its recovery copy may hold work that is on no remote."
