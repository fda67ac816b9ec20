"""Creating and removing environments: a session's checkout and worker directory on a target."""

from contextlib import suppress
from sqlite3 import Connection
from uuid import uuid4

from attrs import evolve, frozen
from twisted.internet.defer import Deferred
from twisted.logger import Logger

from mjolnir.model.errors import Refusal, TargetMissing
from mjolnir.model.session import Environment, Operation, Phase
from mjolnir.protocol import Json
from mjolnir.sessions.environments.checkout_delivery import CheckoutDelivery
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.environments.workers import Workers
from mjolnir.sessions.session import Session
from mjolnir.sessions.setup.project_images import ProjectImages
from mjolnir.store.database import Database
from mjolnir.store.sessions import ENVIRONMENTS, drop_environments, environments_of
from mjolnir.targets.kinds import Targets
from mjolnir.targets.site import TargetSite

_log = Logger()


@frozen
class Environments:
    """Each method can be repeated after a crash."""

    _database: Database
    _targets: Targets
    _jobs: Jobs
    _delivery: CheckoutDelivery
    _workers: Workers
    _images: ProjectImages

    async def provision(self, session: Session, operation: Operation) -> None:
        await self.reserve(session, operation)
        await self._provide(session)

    async def _provide(self, session: Session) -> None:
        driver = self._targets.of(session.environment)
        await self._images.build(session, driver)
        await driver.provision(session.report)

    async def reserve(self, session: Session, operation: Operation) -> None:
        """The record comes first, so that nothing on a target is ever unaccounted for."""
        if session.snapshot.environment is None:
            environment = await self._plan(
                session, TargetSite.from_json(operation.parameters["site"])
            )
            environment = await self._make_room(session, environment)
            await session.commit(
                lambda db: ENVIRONMENTS.insert(db, environment),
                shown={"environment": environment},
                environment_id=environment.id,
            )

    async def _plan(self, session: Session, site: TargetSite) -> Environment:
        environment_id = uuid4().hex
        site = await self._images.place(session.record.project, site)
        site = evolve(site, name=f"mj-{session.id[:12]}-{environment_id[:8]}")
        directories = await self._targets.at(site).directories()
        # Named for the session, since an agent's conversation is full of absolute paths.
        directory = f"{directories.checkouts}/{session.id}"
        return Environment(
            environment_id,
            session.id,
            site.target.id,
            site.to_json(),
            directory,
            directories.workers,
        )

    async def _make_room(self, session: Session, environment: Environment) -> Environment:
        """Clear an earlier checkout from the same path or, if that cannot be done, keep off it."""
        if session.record.is_restored and TargetSite.from_json(environment.site).is_directory:
            return _set_apart(environment)
        try:
            for earlier in await self.unused(session):
                if _collide(earlier, environment):
                    await self.remove(session, earlier)
        except Refusal:
            return _set_apart(environment)
        return environment

    async def prepare(self, session: Session, operation: object = None) -> None:
        """Provision what was reserved, and check out the project there at its starting point."""
        environment = session.environment
        if environment.checkout is not None:
            return
        ready = Deferred.fromCoroutine(self._provide(session))
        try:
            made = await self._delivery.prepare(session.record, environment, session.report, ready)
        finally:
            # Its failure has been raised already, or comes second to the clone's.
            ready.cancel()
            await ready.addErrback(lambda _: None)
        await self.record_checkout(session, made)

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

    async def remove_named(self, session: Session, operation: Operation) -> None:
        """The unused one that the operation names, or all of them if it names none."""
        for environment in await self.unused(session):
            if operation.parameters.get("id") in (None, environment.id):
                await self.remove(session, environment)

    async def abandon(self, session: Session, operation: object = None) -> None:
        """Leaving comes first, so that a half-removed checkout is never taken for the work.

        What a move left on another target comes last, since its host may still be away. Only a
        session that is being destroyed cannot go on listing it.
        """
        if session.record.helper and session.snapshot.environment:
            with suppress(TargetMissing):
                await self.forget_worker(session)
        await self.leave(session)
        for environment in await self.unused(session):
            if environment.target_id == session.record.target_id:
                await self.remove(session, environment)
        if session.record.phase is not Phase.DESTROYING:
            await self.tidy(session)
            return
        for environment in await self.unused(session):
            await self.remove(session, environment)

    async def disown(self, session: Session) -> None:
        """Drop the records of its environments, and leave them as they are on their targets."""
        await self.leave(session)
        await session.commit(lambda db: drop_environments(db, session.id))

    async def tidy(self, session: Session, operation: object = None) -> None:
        """Remove what can be. One on a host that is out of reach stays listed, and fenced."""
        for environment in await self.unused(session):
            try:
                await self.remove(session, environment)
            except Refusal as error:
                _log.warn("A checkout of {id} was left behind: {error}", id=session.id, error=error)

    def follow(self, session: Session) -> None:
        """For an operation's last steps. A new daemon attaches by itself only to live sessions."""
        self._workers.attach(session)

    async def drop(self, session: Session, operation: object = None) -> None:
        """As `abandon`, for when a target that cannot be reached must not be a second failure."""
        await self.leave(session)
        await self.tidy(session)

    async def remove(self, session: Session, environment: Environment) -> None:
        """A directory that is used in place is not the environment's, so it stays."""
        if TargetSite.from_json(environment.site).is_directory:
            worker_directory = environment.worker_directory(session.id)
            await self._jobs.run(environment, "stop", {"directory": worker_directory})
            for directory in (environment.directory, worker_directory):
                await self._jobs.run(environment, "remove", {"directory": directory})
        await self._targets.release(environment)
        await session.commit(lambda db: ENVIRONMENTS.delete(db, environment.id))


def _set_apart(environment: Environment) -> Environment:
    suffix = environment.id[:8]
    return evolve(
        environment,
        directory=f"{environment.directory}-{suffix}",
        workers_directory=f"{environment.workers_directory}-{suffix}",
    )


def _collide(one: Environment, other: Environment) -> bool:
    """Two machine ids may name one host, so any two bare checkouts at one path might."""
    are_plain = all(TargetSite.from_json(each.site).is_directory for each in (one, other))
    return are_plain and one.directory == other.directory
