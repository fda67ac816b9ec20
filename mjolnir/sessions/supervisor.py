"""Picking up every session where the last daemon left it, and letting go of them all."""

from attrs import frozen
from twisted.logger import Logger

from mjolnir.model.session import Operation
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.conversation.mail import MailDelivery
from mjolnir.sessions.environments.host_health import HostHealth
from mjolnir.sessions.environments.logins import Logins
from mjolnir.sessions.environments.workers import Workers
from mjolnir.sessions.feed import Feed
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.sessions.starting.model_discovery import ModelDiscovery
from mjolnir.sessions.upkeep.disk_space import DiskSpace
from mjolnir.sessions.upkeep.idle_sessions import IdleSessions
from mjolnir.sessions.work.temporary_files import TemporaryFiles
from mjolnir.store.database import Database
from mjolnir.store.events import frontier
from mjolnir.store.sessions import sessions_to_tend
from mjolnir.targets.kinds import Targets

_log = Logger()


@frozen
class Supervisor:
    _database: Database
    _feed: Feed
    _registry: Registry
    _temporary_files: TemporaryFiles
    _workers: Workers
    _runner: Runner
    _idle_sessions: IdleSessions
    _discovery: ModelDiscovery
    _configuration: Configuration
    _hosts: HostHealth
    _logins: Logins
    _targets: Targets
    _mail: MailDelivery
    _disk: DiskSpace

    def start(self) -> None:
        """Before anything is served, so that no request sees a session that is not yet tended."""
        self._temporary_files.clear()
        self._feed.start_at(self._database.read_at_startup(frontier))
        to_tend = self._database.read_at_startup(sessions_to_tend)
        # All are loaded first, since an operation looks at its session's parent and helpers.
        for session, operations in [(self._registry.load(one), rest) for one, rest in to_tend]:
            with _log.failuresHandled("{part} could not start", part=f"the session {session.id}"):
                self._pick_up(session, operations)
        self._disk.start()
        self._mail.start()
        self._idle_sessions.start()
        self._discovery.learn_from(self._feed, self._workers)

    def _pick_up(self, session: Session, operations: list[Operation]) -> None:
        if session.record.phase.is_live:
            self._workers.attach(session)
            if profile := self._configuration.last_good.profiles.get(session.record.profile_id):
                self._logins.keep_current(session, profile)
        self._runner.carry_on(session, operations)

    async def stop(self) -> None:
        """Workers, and their turns, carry on."""
        await self._workers.stop_answering()
        await self._disk.stop()
        await self._mail.stop()
        await self._idle_sessions.stop()
        await self._discovery.stop()
        await self._hosts.stop()
        await self._logins.stop()
        await self._runner.stop()
        self._registry.close()
        await self._workers.detach_all()
        await self._targets.close()
