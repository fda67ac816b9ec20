"""Accepting a request to destroy a session."""

from attrs import frozen

from mjolnir.reserve import FOR_DESTROYING
from mjolnir.sessions.disk_space import DiskSpace
from mjolnir.sessions.lifecycle.machine import Lifecycle
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.session import Session


@frozen
class Destruction:
    _runner: Runner
    _disk: DiskSpace

    async def destroy(self, session: Session) -> None:
        await self._disk.make_room(FOR_DESTROYING)
        await self._runner.request(session, Lifecycle.destroy)
