"""Making and unmaking the places where sessions work."""

from collections.abc import Callable
from sqlite3 import Connection
from uuid import uuid4

from attrs import evolve

from mjolnir.model import codec
from mjolnir.model.session import Environment, Operation
from mjolnir.sessions.jobs import Jobs
from mjolnir.sessions.session import Session
from mjolnir.sessions.workers import Workers
from mjolnir.store.database import Database
from mjolnir.store.sessions import ENVIRONMENTS, environments_of
from mjolnir.targets.catalog import Targets
from mjolnir.worker.wire import Json


class Environments:
    """Each method can be repeated after a crash."""

    def __init__(self, database: Database, targets: Targets, jobs: Jobs, workers: Workers) -> None:
        self._database = database
        self._targets = targets
        self._jobs = jobs
        self._workers = workers

    async def provision(self, session: Session, target_kind: str) -> None:
        """The record comes first, so that nothing on a target is ever unaccounted for."""
        target = self._targets.of_kind(target_kind)
        if session.snapshot.environment is None:
            # Named for the session, since an agent's conversation is full of absolute paths.
            directory = f"{target.directories.checkouts}/{session.id}"
            environment = Environment(
                uuid4().hex,
                session.id,
                session.record.target_id,
                target_kind,
                directory,
                target.directories.workers,
            )
            await session.commit(
                lambda db: ENVIRONMENTS.insert(db, environment),
                shown={"environment": environment},
                environment_id=environment.id,
            )
        await target.provision()

    async def prepare(self, session: Session, progress: Callable[[str], None]) -> None:
        """Check out the session's project at its starting point."""
        record, environment = session.record, session.environment
        if environment.checkout is not None:
            return
        request = {
            "root": environment.directory,
            **codec.to_json(record.project),
            **codec.to_json(record.start),
        }
        prepared = await self._jobs.run(environment, "prepare", request, progress=progress)
        await self.record_checkout(session, prepared["checkout"])

    async def record_checkout(self, session: Session, checkout: Json) -> None:
        environment = evolve(session.environment, checkout=checkout)

        def store(db: Connection) -> None:
            ENVIRONMENTS.update(db, environment.id, {"checkout": checkout})

        await session.commit(store, shown={"environment": environment})

    async def leave(self, session: Session, operation: object = None) -> None:
        """Stop using the session's environment, which it goes on owning until that is removed."""
        await self._workers.detach(session)
        await session.commit(shown={"environment": None}, environment_id=None)

    async def forget_worker(self, session: Session) -> None:
        """Keep the environment, but nothing of the worker that ran in it."""
        await self._workers.stop(session)
        directory = session.environment.worker_directory(session.id)
        await self._jobs.run(session.environment, "remove", {"directory": directory})

    async def unused(self, session: Session) -> list[Environment]:
        """Those that the session has left, and that are still there."""
        owned = await self._database.read(environments_of, session.id)
        return [each for each in owned if each.id != session.record.environment_id]

    async def remove_unused(self, session: Session) -> None:
        for environment in await self.unused(session):
            await self.remove(session, environment)

    async def remove_named(self, session: Session, operation: Operation) -> None:
        """The unused one that the operation names, or all of them if it names none."""
        for environment in await self.unused(session):
            if operation.parameters.get("id") in (None, environment.id):
                await self.remove(session, environment)

    async def abandon(self, session: Session, operation: object = None) -> None:
        """Leaving comes first, so that a half-removed checkout is never taken for the work."""
        await self.leave(session)
        await self.remove_unused(session)

    async def remove(self, session: Session, environment: Environment) -> None:
        """A directory that is used in place is not the environment's, so it stays."""
        worker_directory = environment.worker_directory(session.id)
        await self._jobs.run(environment, "stop", {"directory": worker_directory})
        for directory in (environment.directory, worker_directory):
            await self._jobs.run(environment, "remove", {"directory": directory})
        await self._targets.of_kind(environment.target_kind).release()
        await session.commit(lambda db: ENVIRONMENTS.delete(db, environment.id))
