"""Listing and reading one agent's transcripts. Everything here blocks."""

import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from attrs import Factory, define, evolve, frozen
from twisted.logger import Logger

from mjolnir.model.tokens import PriceList
from mjolnir.monitor.adapters.base import Adapter, AgentHome, TranscriptFile
from mjolnir.monitor.adapters.database import DatabaseAdapter
from mjolnir.monitor.events import AgentEvent, Described
from mjolnir.monitor.interfaces import Process, ProcessSource
from mjolnir.monitor.reading import fold
from mjolnir.monitor.watching.directory_watch import DirectoryWatch
from mjolnir.monitor.watching.read_positions import ReadPosition

_OLDEST_SECONDS = 5 * 24 * 3600
# Only the last messages of a fold are scored, so a long one is cheap. Other sessions wait for it.
_BATCHES_AT_ONCE = 32

_log = Logger()


@define
class FileChanges:
    transcripts: list[TranscriptFile] = Factory(list)
    paths: set[str] = Factory(set)
    """Those that changed, or were removed."""
    is_everything: bool = False


@frozen
class ReadProgress:
    read_position: ReadPosition
    has_more: bool
    is_gone: bool
    is_archived: bool = False


@frozen
class ProcessEvidence:
    """That a process runs a session."""

    pid: int
    session_id: str
    transcript: TranscriptFile | None = None
    is_exclusive: bool = False
    background_name: str | None = None


class TranscriptFiles:
    def __init__(self, adapter: Adapter, home: AgentHome, processes: ProcessSource) -> None:
        self._adapter = adapter
        self._home = home
        self._processes = processes
        self.trees: Sequence[DirectoryWatch] = ()
        self.is_database = isinstance(adapter, DatabaseAdapter)
        self._is_closed = False
        self._last_paths: dict[DirectoryWatch, set[str]] = {}
        self._profiles = home.profiles()
        self._wake: Callable[[], object] = lambda: None
        # When each root was last walked, and which directory it then was.
        self._walked: dict[DirectoryWatch, tuple[float, object]] = {}

    def open(self, wake: Callable[[], object]) -> None:
        for tree in self.trees:
            tree.close()
        self.trees = list[DirectoryWatch]()
        self._wake = wake
        self._add_trees()
        self.check(walk_if_unwatched=False)
        # What is there already is the backfill's.
        self._walked = {tree: (time.time(), tree.identity) for tree in self.trees}

    def check(self, walk_if_unwatched: bool) -> None:
        if (profiles := self._home.profiles()) != self._profiles and self.trees:
            self._profiles = profiles
            self._add_trees()
        for tree in self.trees:
            tree.check(walk_if_unwatched)

    def _add_trees(self) -> None:
        known = {tree.root for tree in self.trees}
        new = [root for root in self._adapter.all_roots(self._home) if root not in known]
        self.trees = [
            *self.trees,
            *(DirectoryWatch(root, self._wake, not self.is_database) for root in new),
        ]
        if self._is_closed:
            self.close()

    def close(self) -> None:
        self._is_closed = True
        for tree in self.trees:
            tree.close()

    def changes(self, now: float) -> FileChanges:
        """Of a database that has not changed, those of the last time again."""
        changes = FileChanges()
        for tree in self.trees:
            paths = tree.take()
            if self.is_database:
                paths = self._last_paths[tree] = paths or self._last_paths.get(tree, set())
            changes.paths |= paths
            if tree.root in paths:
                changes.is_everything = True
                changes.transcripts += self._at(tree, self._recent(tree, now - _OLDEST_SECONDS))
            changes.transcripts += self._at(tree, filter(None, map(tree.confine, paths)))
        changes.transcripts.sort(key=lambda transcript: transcript.modified)
        return changes

    def find(self, path: str) -> list[TranscriptFile] | None:
        """None if the path, or a link in it, leads outside the agent's roots."""
        for tree in self.trees:
            if confined := tree.confine(path):
                return list(self._at(tree, [confined]))
        return None

    def read(
        self, transcript: TranscriptFile, read_position: ReadPosition, now: float, prices: PriceList
    ) -> ReadProgress:
        file = transcript.path.partition("?session=")[0]
        if self.trees and not any(tree.confine(file) for tree in self.trees):
            return ReadProgress(read_position, has_more=False, is_gone=True)
        batch = self._adapter.read(transcript, read_position.cursor)
        if batch.is_gone:
            return ReadProgress(read_position, False, True, is_archived=file != transcript.path)

        def news() -> Iterator[AgentEvent]:
            nonlocal batch
            yield from batch.events
            for _ in range(_BATCHES_AT_ONCE - 1):
                if not batch.has_more:
                    return
                following = self._adapter.read(transcript, batch.cursor)
                if following.is_gone:
                    return
                batch = following
                yield from batch.events

        if batch.events or batch.cursor != read_position.cursor:
            reading = fold(read_position.reading, news(), min(transcript.modified, now), prices)
            read_position = evolve(read_position, cursor=batch.cursor, reading=reading)
        return ReadProgress(read_position, batch.has_more, is_gone=False)

    def cwd_of(self, transcript: TranscriptFile) -> str | None:
        with _log.failuresHandled("Could not read {path}", path=transcript.path):
            events = self._adapter.read(transcript, {}).events
            return next((e.cwd for e in events if isinstance(e, Described) and e.cwd), None)
        return None

    def proofs(self, processes: Sequence[Process]) -> list[ProcessEvidence]:
        pids = {process.pid for process in processes}
        proofs = [
            ProcessEvidence(claim.pid, claim.session_id, None, True, claim.background_name)
            for claim in self._adapter.claims(self._home)
            if claim.pid in pids
        ]
        for process in processes:
            transcripts = []
            if process.cwd and not process.is_managed:
                beside = self._adapter.transcript_of_process(process.pid, process.cwd)
                transcripts += [beside] if beside else []
            if self._adapter.holds_transcript_open:
                for path in self._processes.files_written_by(process.pid):
                    transcripts += self.find(path) or ()
            proofs += [
                ProcessEvidence(process.pid, t.session_id, t)
                for t in transcripts
                if not t.parent_id
            ]
        return proofs

    def typed_at(self, processes: Sequence[Process]) -> dict[int, float]:
        """Of those that have a terminal."""
        return {each.pid: at for each in processes if (at := self._processes.typed_at(each.pid))}

    def _at(self, tree: DirectoryWatch, paths: Iterable[str]) -> Iterator[TranscriptFile]:
        for path in paths:
            with _log.failuresHandled("Could not look at {path}", path=path):
                for transcript in list(self._adapter.transcripts_at(tree.root, path)):
                    tree.follow(transcript.path.partition("?session=")[0])
                    yield transcript

    def _recent(self, tree: DirectoryWatch, since: float) -> Iterator[str]:
        """A copy can keep a file's time of writing, but not the time at which its inode changed."""
        walked_at, identity = self._walked.get(tree, (0, None))
        arrived_since = walked_at if identity == tree.identity else 0
        self._walked[tree] = time.time(), tree.identity
        for path in tree.walk():
            with suppress(OSError):
                status = os.lstat(path)
                is_news = status.st_mtime >= since or status.st_ctime >= arrived_since
                if stat.S_ISREG(status.st_mode) and is_news:
                    yield path
