"""Finding, as turns end, which of a project's live sessions conflict with what."""

from collections import defaultdict
from contextlib import AsyncExitStack, suppress

from attrs import Factory, define
from twisted.internet.interfaces import IReactorTime
from twisted.logger import Logger

from mjolnir.concurrency import Tasks
from mjolnir.model.errors import Refusal
from mjolnir.model.landing import MergeConflict
from mjolnir.model.snapshot import Snapshot
from mjolnir.protocol import Json
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.feed import Feed
from mjolnir.sessions.landing.base_branches import (
    BaseBranches,
    earlier_landing,
    landable_checkout,
    preferred_branch,
    why_it_has_no_base,
)
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.sessions.work.temporary_files import TemporaryFiles

_log = Logger()

_UPDATE_SECONDS = 1
# Objects are only ever added, so after this many packs the repository is begun again.
_MOST_PACKS = 1000


@define
class _Objects:
    """A temporary repository for one project, and what it has been sent."""

    directory: str
    works: dict[str, tuple[str | None, str]] = Factory(dict)
    history: set[str] = Factory(set)
    packs: int = 0


class TrialMerges:
    def __init__(
        self,
        clock: IReactorTime,
        feed: Feed,
        registry: Registry,
        jobs: Jobs,
        bases: BaseBranches,
        files: TemporaryFiles,
    ) -> None:
        self._clock = clock
        self._feed = feed
        self._registry = registry
        self._jobs = jobs
        self._bases = bases
        self._files = files
        self._tasks = Tasks()
        # For each project, its sessions that take part, and what each was last merged for.
        self._members = defaultdict[str, dict[str, object]](dict)
        self._objects: dict[str, _Objects] = {}
        self._due: set[str] = set()
        self._merging: set[str] = set()

    def start(self) -> None:
        self._tasks.start_loop("watching for conflicts", self._clock, self._watch)

    async def stop(self) -> None:
        await self._tasks.stop()

    async def _watch(self) -> None:
        async for changed in self._feed.changes(self._clock, _UPDATE_SECONDS):
            for session in changed:
                self._note(session)
            for key, members in self._members.items():
                if gone := [each for each in members if self._registry.loaded(each) is None]:
                    self._members[key] = {k: v for k, v in members.items() if k not in gone}
                    self._due.add(key)
            for key in self._due - self._merging:
                self._merging.add(key)
                self._tasks.start("looking for conflicts", self._catch_up(key))

    def _note(self, session: Snapshot) -> None:
        record, state = session.record, session.conversation.state
        key, last = record.project.key, session.conversation.last_turn
        if state.turn or state.unrecorded_turn or record.phase.is_starting:
            return
        cause = None
        if _has_work(session):
            cause = state.files, last and last.completed_ordinal, record.landed
        if cause != self._members.get(key, {}).get(record.id):
            self._members[key][record.id] = cause
            self._due.add(key)
        if cause is None and key in self._members:
            self._members[key].pop(record.id, None)
            if loaded := self._registry.loaded(record.id):
                loaded.report_conflicts(())

    async def _catch_up(self, key: str) -> None:
        try:
            while key in self._due:
                self._due.remove(key)
                try:
                    await self._merge(key)
                except Refusal as error:
                    _log.info("Could not look for conflicts: {error}", error=error)
                    await self._drop(key)
        finally:
            self._merging.remove(key)

    async def _merge(self, key: str) -> None:
        loaded = filter(None, map(self._registry.loaded, self._members[key]))
        sessions = [each for each in loaded if _has_work(each.snapshot)]
        if not sessions or (key in self._objects and self._objects[key].packs > _MOST_PACKS):
            await self._drop(key)
        if not sessions:
            return
        objects = self._objects.setdefault(key, _Objects(self._files.new_path()))
        checkout = landable_checkout(sessions[0])
        is_local = (
            not sessions[0].record.project.machine_id and _primary(checkout)["source"][0] == "/"
        )
        async with AsyncExitStack() as stack:
            transfer = _Transfer(self._jobs, self._bases, self._files, objects, stack)
            entries = [entry for each in sessions if (entry := await transfer.work_of(each))]
            if not entries:
                return
            if not is_local:
                await transfer.add_tips(sessions, entries)
            request = {"directory": objects.directory, "checkout": checkout, "is_local": is_local}
            request |= {"packs": transfer.packs, "sessions": entries}
            found = (await self._jobs.run(None, "trial_merge", request))["conflicts"]
        for session in sessions:
            listed = found.get(session.id, ()) if _has_work(session.snapshot) else ()
            session.report_conflicts(
                tuple(MergeConflict(each["with"], tuple(each["paths"])) for each in listed)
            )

    async def _drop(self, key: str) -> None:
        if not self._members[key] and key not in self._due:
            del self._members[key]
        if objects := self._objects.pop(key, None):
            await self._files.remove(objects.directory)


@define
class _Transfer:
    """Collects in files the objects that one project's repository lacks."""

    _jobs: Jobs
    _bases: BaseBranches
    _files: TemporaryFiles
    _objects: _Objects
    _stack: AsyncExitStack
    packs: list[str] = Factory(list)

    async def work_of(self, session: Session) -> Json | None:
        """One that is out of reach is merged as it last was."""
        now, works = session.snapshot, self._objects.works
        if not _has_work(now):
            return None
        environment, files = session.environment, now.conversation.state.files or {}
        primary, branch = _primary(landable_checkout(session)), preferred_branch(session)
        snapshot = files[primary["destination"]]
        if (
            works.get(session.id) != (work := (snapshot["head"], snapshot["tree"]))
            and now.is_attached
        ):
            request: Json = {"checkout": environment.checkout, "files": files}
            request["history"] = environment.history_directory(session.id)
            request["known"] = [primary["start"] or ""]
            with suppress(Refusal):
                async with self._files.writing(path := await self._new_file()) as sink:
                    await self._jobs.run(environment, "snapshot_send", request, sink=sink)
                self.packs.append(path)
                works[session.id] = work
        if session.id not in works:
            return None
        entry = dict(zip(("head", "tree"), works[session.id], strict=True))
        landed = earlier_landing(now.record)
        return {
            "id": session.id,
            **entry,
            "landed": landed,
            "branch": branch,
            "start": primary["start"],
        }

    async def add_tips(self, sessions: list[Session], entries: list[Json]) -> None:
        history, found = self._objects.history, dict[str | None, Json]()
        starts = sorted({each["start"] or "" for each in entries})
        for entry in entries:
            if (preferred := entry["branch"]) not in found:
                request = {"preferred": preferred, "known": sorted(history), "also": starts}
                async with self._files.writing(path := await self._new_file()) as sink:
                    found[preferred] = await self._bases.run(
                        sessions[0], "base_send", request, sink=sink
                    )
                self.packs.append(path)
                history.update(starts, [found[preferred]["tip"] or ""])
            entry |= {key: found[preferred][key] for key in ("branch", "tip")}

    async def _new_file(self) -> str:
        self._objects.packs += 1
        return await self._stack.enter_async_context(self._files.scratch())


def _has_work(session: Snapshot) -> bool:
    record, files = session.record, session.conversation.state.files
    checkout = session.environment and session.environment.checkout
    if not (record.phase.is_live and files and checkout) or why_it_has_no_base(record):
        return False
    primary = _primary(checkout)
    if (snapshot := files.get(primary["destination"])) is None:
        return False
    return bool(snapshot["head"] != primary["start"] or snapshot["tree"] != snapshot["committed"])


def _primary(checkout: Json) -> Json:
    return next(each for each in checkout["repositories"] if each["primary"])
