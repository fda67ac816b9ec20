"""Workers that speak for no session: the store was lost, or the session has moved on."""

from sqlite3 import Connection
from typing import Literal

from attrs import evolve, frozen

from mjolnir.concurrency import uninterrupted
from mjolnir.model.conversation import Conversation
from mjolnir.model.errors import Conflict, NotFound
from mjolnir.model.label import Label
from mjolnir.model.session import Environment, Phase, SessionRecord
from mjolnir.model.snapshot import Snapshot
from mjolnir.sessions.jobs import Jobs
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.vault import Vault
from mjolnir.sessions.workers import Workers
from mjolnir.sessions.workspaces import Workspaces
from mjolnir.store.conversations import adopt_seed
from mjolnir.store.database import Database
from mjolnir.store.sessions import ENVIRONMENTS, SESSIONS
from mjolnir.worker.wire import Json, Seed

_WORKSPACE = "recovered"
_LEFT_BEHIND = """
    NOT EXISTS (SELECT 1 FROM sessions WHERE environment_id = environments.id)
    AND owner_id NOT IN (SELECT session_id FROM operations)
"""


@frozen
class Stray:
    session_id: str
    reason: Literal["no_record", "superseded"]
    # Unknown for one on another machine.
    running: bool | None
    label: Label | None


@frozen
class Strays:
    _database: Database
    _jobs: Jobs
    _vault: Vault
    _registry: Registry
    _workspaces: Workspaces
    _workers: Workers
    _runner: Runner

    async def scan(self) -> list[Stray]:
        # Sessions before and after, so that one made or destroyed meanwhile is not called a stray.
        before = await self._registry.snapshots()
        found = (await self._survey())["workers"]
        known = {each.record.id: each for each in [*before, *await self._registry.snapshots()]}
        running = {each["name"] for each in found if each["running"]}
        left = await self._database.read(ENVIRONMENTS.select, _LEFT_BEHIND)
        return [
            Stray(each["name"], "no_record", each["running"], Label.read(each["label"]))
            for each in found
            if each["name"] not in known
        ] + [
            Stray(
                each.owner_id,
                "superseded",
                each.owner_id in running if self._jobs.is_here(each) else None,
                Label(known[each.owner_id].record, each),
            )
            for each in left
            if each.owner_id in known
        ]

    async def adopt(self, session_id: str) -> str:
        """Its transcript starts where its journal was last trimmed."""
        stray = await self._find(session_id)
        if stray.reason == "superseded":
            raise Conflict("the session has moved on from that worker, which can only be destroyed")
        seed = (await self._survey(stray.session_id))["seed"]
        if stray.label is None or seed is None:
            raise Conflict("that worker's label or journal cannot be read, so it cannot be adopted")
        directories = await self._jobs.place_of(None).directories()
        environment = evolve(
            stray.label.environment,
            owner_id=stray.session_id,
            directory=f"{directories.checkouts}/{stray.session_id}",
            workers_directory=directories.workers,
        )
        record = evolve(
            stray.label.record,
            id=stray.session_id,
            workspace_id=(await self._workspaces.named(_WORKSPACE)).id,
            phase=Phase.RUNNING,
        )
        await uninterrupted(self._take_in(record, environment, seed))
        return record.id

    async def destroy(self, session_id: str) -> None:
        stray = await self._find(session_id)
        if stray.reason == "superseded":
            session = await self._registry.find(stray.session_id)
            await (await self._runner.errand(session, "clean_up")).outcome()
            return
        directories = await self._jobs.place_of(None).directories()
        worker = f"{directories.workers}/{stray.session_id}"
        await self._jobs.run(None, "stop", {"directory": worker})
        checkout = f"{directories.checkouts}/{stray.session_id}"
        for directory in (checkout, self._vault.directory(stray.session_id), worker):
            await self._jobs.run(None, "remove", {"directory": directory})

    async def _take_in(self, record: SessionRecord, environment: Environment, seed: Seed) -> None:
        conversation = await self._database.write(_store, record, environment, seed)
        self._workers.attach(self._registry.load(Snapshot(record, conversation, environment)))

    async def _find(self, reference: str) -> Stray:
        strays = await self.scan()
        matches = [
            each for each in strays if len(reference) >= 8 and each.session_id.startswith(reference)
        ]
        if len({each.session_id for each in matches}) != 1:
            raise NotFound(f"there is no one stray worker {reference!r}")
        return matches[0]

    async def _survey(self, seed_of: str | None = None) -> Json:
        directory = (await self._jobs.place_of(None).directories()).workers
        return await self._jobs.run(None, "workers", {"directory": directory, "seed_of": seed_of})


def _store(
    db: Connection, record: SessionRecord, environment: Environment, seed: Seed
) -> Conversation:
    if SESSIONS.select(db, "id = ?", record.id):
        raise Conflict("that worker has been adopted already")
    SESSIONS.insert(db, evolve(record, environment_id=None), project_key=record.project.key)
    ENVIRONMENTS.insert(db, environment)
    SESSIONS.update(db, record.id, {"environment_id": environment.id})
    return adopt_seed(db, record.id, seed)
