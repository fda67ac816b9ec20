"""Saving every session to one file, without stopping any."""

import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from sqlite3 import Connection
from typing import IO

from attrs import Factory, evolve, frozen
from twisted.internet.defer import DeferredLock
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import now_ms, uninterrupted
from mjolnir.model import codec
from mjolnir.model.backup import FORMAT, MANIFEST, STORE, VERSION, WIKI, BackupManifest, Shortfall
from mjolnir.model.errors import Conflict, Failed, Refusal
from mjolnir.model.session import Phase
from mjolnir.model.snapshot import Snapshot
from mjolnir.sessions.lifecycle.run import Cancelled, Postponed
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.sessions.upkeep.backup_files import pin_projects, pin_session, write_zip
from mjolnir.sessions.work.temporary_files import TemporaryFiles
from mjolnir.store.backups import copy_store, copy_wiki
from mjolnir.store.database import Database
from mjolnir.store.sessions import sessions_in

_ATTEMPTS = 3


class _Moved(Exception):
    """A checkpoint was replaced, or a session destroyed, just after the store was read."""


@frozen
class Backups:
    _clock: IReactorTime
    _database: Database
    _registry: Registry
    _runner: Runner
    _temporary_files: TemporaryFiles
    _data: Path
    _wiki: Path
    # Each holds one of the store's few readers.
    _one_at_a_time: DeferredLock = Factory(DeferredLock)

    async def make(self) -> IO[bytes]:
        """The file is the caller's to close."""
        async with self._one_at_a_time, self._temporary_files.scratch() as scratch:
            refusals = {}
            for each in await self._registry.snapshots():
                session = self._registry.loaded(each.record.id)
                if session and (refusal := await self._checkpoint(session)):
                    refusals[session.id] = refusal
            await self._stage(Path(scratch), refusals)
            async with self._temporary_files.collecting() as file:
                await self._temporary_files.run(write_zip, Path(scratch), file)
            return file

    async def _checkpoint(self, session: Session) -> Refusal | None:
        """Why its latest work could not be saved. A `Conflict` means only that it is busy."""
        now = session.snapshot
        if now.environment is None or now.record.helper:
            return None
        if now.lifecycle == "failed":
            return Failed(f"it is in error: {now.error}")
        if not now.record.phase.is_live:
            return Conflict(f"it is {now.record.phase.description}")
        if not now.is_attached:
            return Failed(f"its worker cannot be reached: {now.relay_detail or 'not connected'}")
        if busy := self._busy(session):
            return busy
        try:
            await (await self._runner.side_operation(session, "checkpoint")).outcome()
        except (Cancelled, Postponed) as error:
            return error
        except Refusal as error:
            return self._busy(session) or Failed(str(error))
        return None

    def _busy(self, session: Session) -> Conflict | None:
        if any(each.snapshot.is_working for each in self._registry.sharing(session.id)):
            return Conflict("its sub-agents are working")
        # A checkpoint would wait for its check, which can take half an hour.
        if any(each.operation.kind == "try_landing" for each in self._runner.under_way(session)):
            return Conflict("it is being checked for landing")
        obstacle = session.snapshot.checkpoint_obstacle
        return Conflict(obstacle) if obstacle else None

    async def _stage(self, staging: Path, refusals: Mapping[str, Refusal]) -> None:
        for left in reversed(range(_ATTEMPTS)):
            try:
                staged = self._database.read(self._gather, staging, refusals, is_last=not left)
                await uninterrupted(staged)
                return
            except _Moved:
                await self._temporary_files.run(shutil.rmtree, staging)
            except OSError as error:
                raise Failed(f"cannot use the data directory: {error}") from error

    def _gather(
        self, db: Connection, staging: Path, refusals: Mapping[str, Refusal], is_last: bool
    ) -> None:
        """This blocks."""
        staging.mkdir()
        sessions, now = sessions_in(db, None), now_ms(self._clock)
        kept, missing = [], {}
        for session in sessions:
            is_going = session.record.phase is Phase.DESTROYING
            if not is_going and pin_session(self._data, staging, session.record):
                kept.append(session)
                continue
            if not is_going:
                if not is_last:
                    raise _Moved
                missing[session.record.id] = Failed("its checkpoint is not in the data directory")
            kept.append(evolve(session, record=evolve(session.record, checkpoint=None)))
        pin_projects(self._data, staging)
        copy_store(db, staging / STORE, kept, now)
        # Second, since a conversation enters the wiki before its session leaves the store.
        copy_wiki(self._wiki, staging / WIKI)
        shortfalls = tuple(_shortfalls(kept, {**refusals, **missing}))
        manifest = BackupManifest(FORMAT, VERSION, now, len(kept), shortfalls)
        (staging / MANIFEST).write_text(codec.dumps(manifest), "utf-8")


def _shortfalls(sessions: list[Snapshot], refusals: Mapping[str, Refusal]) -> Iterator[Shortfall]:
    for session in sessions:
        record, refusal = session.record, refusals.get(session.record.id)
        is_behind = session.has_unsaved_turns or record.checkpoint is None
        if refusal is None and is_behind and session.environment and not record.helper:
            refusal = Conflict("it went on working during the backup")
        if refusal:
            lacking = "the work since its last checkpoint" if record.checkpoint else "all its files"
            yield Shortfall(record.id, lacking, str(refusal), not isinstance(refusal, Conflict))
