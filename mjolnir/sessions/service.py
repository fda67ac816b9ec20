"""All the parts of `sessions`, started where the last daemon left off, and stopped in order."""

from twisted.logger import Logger

from mjolnir.model.session import Operation
from mjolnir.sessions.conversation.wiring import ConversationPart
from mjolnir.sessions.environments.wiring import EnvironmentsPart
from mjolnir.sessions.foundation import Foundation, SessionsCore
from mjolnir.sessions.landing.wiring import LandingPart
from mjolnir.sessions.lifecycle.wiring import LifecyclePart
from mjolnir.sessions.session import Session
from mjolnir.sessions.starting.models import QuotaReader
from mjolnir.sessions.starting.wiring import StartingPart
from mjolnir.sessions.upkeep.idle_sessions import IdleSessions
from mjolnir.sessions.upkeep.orphaned_workers import OrphanedWorkers
from mjolnir.store.events import frontier
from mjolnir.store.sessions import unfinished_sessions

_log = Logger()


class Sessions(SessionsCore):
    def __init__(self, base: Foundation, quota: QuotaReader) -> None:
        super().__init__(base)
        self._database = database = base.database
        self._configuration = configuration = base.configuration
        self.environments = on = EnvironmentsPart(base, self)
        self.lifecycle = LifecyclePart(base, self, on)
        runner = self.lifecycle.runner
        self.conversation = ConversationPart(base, self, on, runner)
        self.starting = StartingPart(base, self, on, self.lifecycle, quota)
        self.landing = LandingPart(base, self, on, self.lifecycle, self.conversation)
        self._idle_sessions = IdleSessions(
            base.reactor, configuration, self.feed, self.registry, on.workers, runner, on.tunnels
        )
        self.orphaned_workers = OrphanedWorkers(
            base.reactor,
            database,
            configuration,
            on.targets,
            on.jobs,
            self.checkpoint_store,
            self.registry,
            self.workspaces,
            on.workers,
            runner,
        )

    def start(self) -> None:
        """This comes before anything is served, so that no request finds a session unattended."""
        self.temporary_files.clear()
        self.feed.start_at(self._database.read_at_startup(frontier))
        stored = self._database.read_at_startup(unfinished_sessions)
        # All are loaded first, since an operation looks at its session's parent and helpers.
        for session, operations in [(self.registry.load(one), rest) for one, rest in stored]:
            with _log.failuresHandled("{part} could not start", part=f"the session {session.id}"):
                self._pick_up(session, operations)
        self.disk.start()
        self.conversation.mail.start()
        self._idle_sessions.start()
        self.landing.queue.start()
        self.landing.trial_merges.start()
        self.starting.discovery.learn_from(self.feed, self.environments.workers)

    async def stop(self) -> None:
        """Workers, and their turns, carry on."""
        on = self.environments
        await on.workers.stop_answering()
        await self.disk.stop()
        await self.conversation.mail.stop()
        await self._idle_sessions.stop()
        await self.landing.queue.stop()
        await self.landing.trial_merges.stop()
        await self.starting.discovery.stop()
        await on.hosts.stop()
        await on.logins.stop()
        await self.lifecycle.runner.stop()
        await self.lifecycle.saved_checkouts.stop()
        self.registry.close()
        on.tunnels.close()
        await on.workers.detach_all()
        await on.targets.close()

    def _pick_up(self, session: Session, operations: list[Operation]) -> None:
        if session.record.phase.is_live:
            self.environments.workers.attach(session)
            if profile := self._configuration.last_good.profiles.get(session.record.profile_id):
                self.environments.logins.keep_current(session, profile)
        self.lifecycle.runner.carry_on(session, operations)
