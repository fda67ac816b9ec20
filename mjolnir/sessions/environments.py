"""Making and unmaking the places where sessions work."""

from collections.abc import Callable
from sqlite3 import Connection
from uuid import uuid4

from attrs import evolve

from mjolnir.model import codec
from mjolnir.model.session import Environment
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

    async def provision(self, session: Session, target_id: str, target_kind: str) -> None:
        """The record comes first, so that nothing on a target is ever unaccounted for."""
        target = self._targets.of_kind(target_kind)
        if session.snapshot.environment is None:
            # Named for the session, since an agent's conversation is full of absolute paths.
            directory = f"{target.directories.checkouts}/{session.id}"
            environment = Environment(
                uuid4().hex,
                session.id,
                target_id,
                target_kind,
                directory,
                target.directories.workers,
            )
            await session.commit(
                lambda db: ENVIRONMENTS.insert(db, environment),
                shown={"environment": environment},
                environment_id=environment.id,
                epoch=session.record.epoch + 1,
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

    async def leave(self, session: Session) -> None:
        """Stop using the session's environment, which it goes on owning until that is removed."""
        await self._workers.detach(session)
        await session.commit(shown={"environment": None}, environment_id=None)

    async def remove_unused(self, session: Session) -> None:
        """Delete every environment that the session has left. An in-place directory is not one."""
        for environment in await self._database.read(environments_of, session.id):
            if environment.id != session.record.environment_id:
                await self._remove(session, environment)

    async def _remove(self, session: Session, environment: Environment) -> None:
        worker_directory = environment.worker_directory(session.id)
        await self._jobs.run(environment, "stop", {"directory": worker_directory})
        for directory in (environment.directory, worker_directory):
            await self._jobs.run(environment, "remove", {"directory": directory})
        await self._targets.of_kind(environment.target_kind).release()
        await session.commit(lambda db: ENVIRONMENTS.delete(db, environment.id))
