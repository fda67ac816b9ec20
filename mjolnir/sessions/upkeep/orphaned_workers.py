"""Finding, adopting and destroying workers that no stored session accounts for."""

import re
from sqlite3 import Connection
from typing import Literal

from attrs import evolve, frozen
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import uninterrupted, within
from mjolnir.config import Target
from mjolnir.config.targets import LOCAL
from mjolnir.model.conversation import Conversation
from mjolnir.model.errors import Conflict, NotFound, Refusal
from mjolnir.model.session import Environment, Phase, SessionRecord
from mjolnir.model.snapshot import Snapshot
from mjolnir.model.worker_label import WorkerLabel
from mjolnir.protocol import Json
from mjolnir.protocol.launch import Seed
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.environments.workers import Workers
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.work.checkpoint_store import CheckpointStore
from mjolnir.sessions.workspaces import Workspaces
from mjolnir.store.conversations import adopt_seed
from mjolnir.store.database import Database
from mjolnir.store.sessions import ENVIRONMENTS, SESSIONS
from mjolnir.targets.kinds import Targets
from mjolnir.targets.site import TargetSite

_WORKSPACE = "recovered"
_SURVEY_SECONDS = 25
_HARMLESS_SETTING = re.compile(
    r"user\.(name|email)|core\.(autocrlf|eol)|remote\.(pushdefault|.+\.url)"
)
_LEFT_BEHIND = """
    NOT EXISTS (SELECT 1 FROM sessions WHERE environment_id = environments.id)
    AND owner_id NOT IN (SELECT session_id FROM operations)
"""


@frozen
class OrphanedWorker:
    session_id: str
    reason: Literal["no_record", "superseded"]
    site: TargetSite
    # Unknown for one in a container, or on a host that does not answer.
    running: bool | None
    label: WorkerLabel | None


@frozen
class OrphanedWorkers:
    _clock: IReactorTime
    _database: Database
    _configuration: Configuration
    _targets: Targets
    _jobs: Jobs
    _checkpoint_store: CheckpointStore
    _registry: Registry
    _workspaces: Workspaces
    _workers: Workers
    _runner: Runner

    async def scan(self) -> tuple[list[OrphanedWorker], dict[str, str]]:
        """Those on bare targets, and by target why a host could not be searched."""
        # Sessions before and after, so that one made or destroyed meanwhile is no orphan.
        before = await self._registry.snapshots()
        found, unsearched = await self._search()
        known = {each.record.id: each for each in [*before, *await self._registry.snapshots()]}
        # Two machine ids may name one host.
        unknown = {
            each["name"]: OrphanedWorker(
                each["name"], "no_record", site, each["running"], WorkerLabel.read(each["label"])
            )
            for site, each in found
            if each["name"] not in known
        }
        orphans = list(unknown.values())
        running = {(site.machine.id, each["name"]): each["running"] for site, each in found}
        for left in await self._database.read(ENVIRONMENTS.select, _LEFT_BEHIND):
            if owner := known.get(left.owner_id):
                site, label = TargetSite.from_json(left.site), WorkerLabel(owner.record, left)
                state = running.get((site.machine.id, left.owner_id)) if site.is_bare else None
                orphans.append(OrphanedWorker(left.owner_id, "superseded", site, state, label))
        return orphans, unsearched

    async def adopt(self, session_id: str) -> str:
        """Its transcript starts where its journal was last trimmed."""
        orphan = await self._find(session_id)
        if orphan.reason == "superseded":
            raise Conflict("the session has moved on from that worker, which can only be destroyed")
        seed = (await self._survey(orphan.site, orphan.session_id))["seed"]
        if orphan.label is None or seed is None:
            raise Conflict("that worker's label or journal cannot be read, so it cannot be adopted")
        label = orphan.label if orphan.site.is_here else _disarmed(orphan.label)
        directories = await self._targets.at(orphan.site).directories()
        environment = evolve(
            label.environment,
            target_id=orphan.site.target.id,
            site=orphan.site.to_json(),
            owner_id=orphan.session_id,
            directory=f"{directories.checkouts}/{orphan.session_id}",
            workers_directory=directories.workers,
        )
        record = evolve(
            label.record,
            id=orphan.session_id,
            target_id=orphan.site.target.id,
            workspace_id=(await self._workspaces.named(_WORKSPACE)).id,
            phase=Phase.RUNNING,
        )
        await uninterrupted(self._take_in(record, environment, seed))
        return record.id

    async def destroy(self, session_id: str) -> None:
        orphan = await self._find(session_id)
        if orphan.reason == "superseded":
            session = await self._registry.find(orphan.session_id)
            await (await self._runner.side_operation(session, "clean_up")).outcome()
            return
        directories = await self._targets.at(orphan.site).directories()
        worker = f"{directories.workers}/{orphan.session_id}"
        await self._jobs.run_at(orphan.site, "stop", {"directory": worker})
        await self._jobs.run(
            None, "remove", {"directory": self._checkpoint_store.directory(orphan.session_id)}
        )
        for directory in (f"{directories.checkouts}/{orphan.session_id}", worker):
            await self._jobs.run_at(orphan.site, "remove", {"directory": directory})

    async def _take_in(self, record: SessionRecord, environment: Environment, seed: Seed) -> None:
        conversation = await self._database.write(_store, record, environment, seed)
        self._workers.attach(self._registry.load(Snapshot(record, conversation, environment)))

    async def _find(self, reference: str) -> OrphanedWorker:
        orphans, _ = await self.scan()
        matches = [
            each
            for each in orphans
            if len(reference) >= 8 and each.session_id.startswith(reference)
        ]
        if len({each.session_id for each in matches}) != 1:
            raise NotFound(f"there is no one orphaned worker {reference!r}")
        return matches[0]

    async def _search(self) -> tuple[list[tuple[TargetSite, Json]], dict[str, str]]:
        config = await self._configuration.latest_usable()
        found: list[tuple[TargetSite, Json]] = []
        unsearched: dict[str, str] = {}

        async def search(targets: list[Target]) -> None:
            try:
                surveying = self._survey(TargetSite.of(config, targets[0]))
                workers = (await within(_SURVEY_SECONDS, self._clock, surveying))["workers"]
            except (Refusal, TimeoutError) as error:
                problem = str(error) or f"it did not answer within {_SURVEY_SECONDS} s"
                unsearched.update({each.id: problem for each in targets})
            else:
                found.extend(
                    (TargetSite.of(config, _target_of(each, targets)), each) for each in workers
                )

        by_machine: dict[str, list[Target]] = {}
        for target in config.targets.values():
            if target.kind == "bare" and (target.enabled or target.machine == LOCAL):
                by_machine.setdefault(target.machine, []).append(target)
        for searching in [uninterrupted(search(each)) for each in by_machine.values()]:
            await searching
        return sorted(found, key=lambda each: each[0].target.id), unsearched

    async def _survey(self, site: TargetSite, seed_of: str | None = None) -> Json:
        directory = (await self._targets.at(site).directories()).workers
        request = {"directory": directory, "seed_of": seed_of}
        return await self._jobs.run_at(site, "workers", request)


def _target_of(worker: Json, targets: list[Target]) -> Target:
    """Of a machine's bare targets, the one that started it, if that is still configured."""
    label = WorkerLabel.read(worker["label"])
    named = (each for each in targets if label and each.id == label.environment.target_id)
    return next(named, targets[0])


def _disarmed(label: WorkerLabel) -> WorkerLabel:
    """An agent can write its label, which must name no file, repository or command to draw on."""
    checkout = dict(label.environment.checkout or {})
    checkout["repositories"] = [
        {
            **each,
            "source": "",
            "config": [pair for pair in each["config"] if _HARMLESS_SETTING.fullmatch(pair[0])],
        }
        for each in checkout.get("repositories", [])
    ]
    project = evolve(label.record.project, copy=(), setup=None, check=None, run={}, repository=None)
    record = evolve(label.record, project=project)
    return WorkerLabel(record, evolve(label.environment, checkout=checkout))


def _store(
    db: Connection, record: SessionRecord, environment: Environment, seed: Seed
) -> Conversation:
    if SESSIONS.select(db, "id = ?", record.id):
        raise Conflict("that worker has been adopted already")
    SESSIONS.insert(db, evolve(record, environment_id=None), project_key=record.project.key)
    ENVIRONMENTS.insert(db, environment)
    SESSIONS.update(db, record.id, {"environment_id": environment.id})
    return adopt_seed(db, record.id, seed)
