"""One agent's files, as the pipeline asks for them. Everything here blocks."""

import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from attrs import Factory, define, evolve, frozen
from twisted.logger import Logger

from mjolnir.model.tokens import PriceList
from mjolnir.monitor.adapters.base import Adapter, Home, Transcript
from mjolnir.monitor.adapters.database import DatabaseAdapter
from mjolnir.monitor.boundaries import Process, ProcessSource
from mjolnir.monitor.events import Described
from mjolnir.monitor.reading import fold
from mjolnir.monitor.watching.bookmarks import Bookmark
from mjolnir.monitor.watching.trees import Tree

_OLDEST_SECONDS = 5 * 24 * 3600

_log = Logger()


@define
class Changes:
    transcripts: list[Transcript] = Factory(list)
    paths: set[str] = Factory(set)
    """Those that changed, or were removed."""
    is_everything: bool = False


@frozen
class Progress:
    bookmark: Bookmark
    has_more: bool
    is_gone: bool
    is_archived: bool = False


@frozen
class Proof:
    """That a process runs a session."""

    pid: int
    session_id: str
    transcript: Transcript | None = None
    is_exclusive: bool = False
    background_name: str | None = None


class Library:
    def __init__(self, adapter: Adapter, home: Home, processes: ProcessSource) -> None:
        self._adapter = adapter
        self._home = home
        self._processes = processes
        self.trees: Sequence[Tree] = ()
        self.is_database = isinstance(adapter, DatabaseAdapter)
        self._is_closed = False
        self._last_paths: dict[Tree, set[str]] = {}
        self._profiles = home.profiles()
        self._wake: Callable[[], object] = lambda: None
        # When each root was last walked, and which directory it then was.
        self._walked: dict[Tree, tuple[float, object]] = {}

    def open(self, wake: Callable[[], object]) -> None:
        for tree in self.trees:
            tree.close()
        self.trees = list[Tree]()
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
        self.trees = [*self.trees, *(Tree(root, self._wake, not self.is_database) for root in new)]
        if self._is_closed:
            self.close()

    def close(self) -> None:
        self._is_closed = True
        for tree in self.trees:
            tree.close()

    def changes(self, now: float) -> Changes:
        """Of a database that has not changed, those of the last time again."""
        changes = Changes()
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

    def find(self, path: str) -> list[Transcript] | None:
        """None if the path, or a link in it, leads outside the agent's roots."""
        for tree in self.trees:
            if confined := tree.confine(path):
                return list(self._at(tree, [confined]))
        return None

    def read(
        self, transcript: Transcript, bookmark: Bookmark, now: float, prices: PriceList
    ) -> Progress:
        file = transcript.path.partition("?session=")[0]
        if self.trees and not any(tree.confine(file) for tree in self.trees):
            return Progress(bookmark, has_more=False, is_gone=True)
        batch = self._adapter.read(transcript, bookmark.cursor)
        if batch.is_gone:
            return Progress(bookmark, False, True, is_archived=file != transcript.path)
        if batch.events or batch.cursor != bookmark.cursor:
            reading = fold(bookmark.reading, batch.events, min(transcript.modified, now), prices)
            bookmark = evolve(bookmark, cursor=batch.cursor, reading=reading)
        return Progress(bookmark, batch.has_more, is_gone=False)

    def cwd_of(self, transcript: Transcript) -> str | None:
        with _log.failuresHandled("Could not read {path}", path=transcript.path):
            events = self._adapter.read(transcript, {}).events
            return next((e.cwd for e in events if isinstance(e, Described) and e.cwd), None)
        return None

    def proofs(self, processes: Sequence[Process]) -> list[Proof]:
        pids = {process.pid for process in processes}
        proofs = [
            Proof(claim.pid, claim.session_id, None, True, claim.background_name)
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
            proofs += [Proof(process.pid, t.session_id, t) for t in transcripts if not t.parent_id]
        return proofs

    def _at(self, tree: Tree, paths: Iterable[str]) -> Iterator[Transcript]:
        for path in paths:
            with _log.failuresHandled("Could not look at {path}", path=path):
                yield from list(self._adapter.transcripts_at(tree.root, path))

    def _recent(self, tree: Tree, since: float) -> Iterator[str]:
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
