"""Picking up every session where the last daemon left it, and letting go of them all."""

from mjolnir.sessions.feed import Feed
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.workers import Workers
from mjolnir.store.database import Database
from mjolnir.store.events import frontier
from mjolnir.store.sessions import sessions_to_tend


class Supervisor:
    def __init__(
        self, database: Database, feed: Feed, registry: Registry, workers: Workers, runner: Runner
    ) -> None:
        self._database = database
        self._feed = feed
        self._registry = registry
        self._workers = workers
        self._runner = runner

    def start(self) -> None:
        """Before anything is served, so that no request sees a session that is not yet tended."""
        self._feed.start_at(self._database.read_at_startup(frontier))
        for stored, operations in self._database.read_at_startup(sessions_to_tend):
            session = self._registry.load(stored)
            if session.record.phase.is_live:
                self._workers.attach(session)
            self._runner.carry_on(session, operations)

    async def stop(self) -> None:
        """Workers, and their turns, carry on."""
        await self._runner.stop()
        self._registry.close()
        await self._workers.detach_all()
