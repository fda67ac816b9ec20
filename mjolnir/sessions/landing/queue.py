"""The landing queues: one for each branch of each repository, in the order of arrival."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from uuid import uuid4
from weakref import WeakValueDictionary

from twisted.internet.defer import Deferred, DeferredList, DeferredLock

from mjolnir.concurrency import Tasks, now_ms, uninterrupted
from mjolnir.model.errors import Conflict, NotFound
from mjolnir.model.landing import Landing
from mjolnir.model.turn_reports import model_of
from mjolnir.sessions.extensions import Extension
from mjolnir.sessions.landing.lander import Lander, LandingServices
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.sessions.setup.commands import ProjectCommands
from mjolnir.shapes.landing import LandRequest
from mjolnir.store.database import Database
from mjolnir.store.landings import erase_texts


class LandingQueue(Extension):
    def __init__(
        self,
        using: LandingServices,
        database: Database,
        registry: Registry,
        commands: ProjectCommands,
    ) -> None:
        self._commands = commands
        self._using = using
        self._database = database
        self._registry = registry
        self.records = using.records
        self._tasks = Tasks()
        self._running: dict[str, Deferred[None]] = {}
        self._locks = WeakValueDictionary[tuple[str | None, str, str], DeferredLock]()
        self._admitting = DeferredLock()

    def start(self) -> None:
        self.records.load()
        for landing_id in list(self.records.unfinished):
            self._begin(landing_id)

    async def stop(self) -> None:
        await self._tasks.stop()

    async def add(self, sessions: Sequence[Session], asked: LandRequest) -> list[Landing]:
        """All are queued, or none. Asking again for one that is under way gives that."""
        return await uninterrupted(self._admitting.run(self._add, sessions, asked))

    async def cancel(self, landing_id: str) -> Landing:
        """One whose commit has just reached the branch has landed all the same."""
        landing = await self.records.find(landing_id)
        if task := self._running.get(landing_id):
            task.cancel()
            await uninterrupted(DeferredList([task]))
        if (unfinished := self.records.unfinished.get(landing.id)) is None:
            return await self.records.find(landing_id)
        session = await self._registry.find(landing.session_id)
        await Lander(self._using, session, unfinished, DeferredLock()).cancel()
        return await self.records.find(landing_id)

    async def destroying(self, session: Session) -> None:
        if landing := self._under_way(session):
            await self.cancel(landing.id)
        await self._database.write(erase_texts, session.id)

    async def _add(self, sessions: Sequence[Session], asked: LandRequest) -> list[Landing]:
        found, new = [], []
        for session in dict.fromkeys(sessions):
            landing_id = _landing_id(asked.command_id, session)
            landing = self._under_way(session)
            with suppress(NotFound):
                landing = await self.records.find(landing_id)
            if landing is None:
                new.append(landing := await self._new(landing_id, session, asked))
            elif landing.id != landing_id and asked.check not in (None, landing.check_command):
                raise Conflict(f"{session.id} is being landed already, with another check")
            found.append(landing)
        await self.records.add(new)
        for landing in new:
            self._begin(landing.id)
        return found

    async def _new(self, landing_id: str, session: Session, asked: LandRequest) -> Landing:
        record = session.record
        base = await self._using.bases.run(session, "base_find", {"branch": asked.branch})
        if base["is_remote"] and not asked.push:
            raise Conflict(f"this session's branch is at {base['repository']}, so it needs `push`")
        if base["is_unrelated"]:
            raise Conflict(
                f"this session began at a commit that is not on {base['branch']}, whose history "
                "would land too, so it needs a `branch`"
            )
        return Landing(
            id=landing_id,
            session_id=session.id,
            repository=base["repository"],
            machine_id=record.project.machine_id,
            branch=base["branch"],
            check_command=await self._commands.check_of(session, asked.check),
            setup_command=(await self._commands.of(session)).setup,
            timeout_secs=asked.timeout_secs,
            squash=asked.squash,
            push=asked.push,
            max_rounds=asked.rounds,
            profile_id=record.profile_id,
            model=model_of(session.snapshot.conversation),
            created_at_ms=now_ms(self._using.clock),
        )

    def _begin(self, landing_id: str) -> None:
        work = partial(self._land, landing_id)
        task = self._tasks.start_loop(f"the landing {landing_id}", self._using.clock, work)
        self._running[landing_id] = task
        task.addCallback(lambda _: self._forget(landing_id))

    def _forget(self, landing_id: str) -> None:
        del self._running[landing_id]

    async def _land(self, landing_id: str) -> None:
        landing = self.records.unfinished[landing_id]
        key = landing.machine_id, landing.repository, landing.branch
        lock = self._locks.setdefault(key, DeferredLock())
        session = await self._registry.find(landing.session_id)
        await Lander(self._using, session, landing, lock).run()

    def _under_way(self, session: Session) -> Landing | None:
        landings = self.records.unfinished.values()
        return next((each for each in landings if each.session_id == session.id), None)


def _landing_id(command_id: str | None, session: Session) -> str:
    return hashlib.sha256(f"{command_id or uuid4()} {session.id}".encode()).hexdigest()[:32]
