"""Watching a directory tree for changes, even before it exists."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from twisted.logger import Logger
from watchdog import events
from watchdog.observers import Observer

from mjolnir.system.platform import IS_LINUX

_CHANGES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]

_MOST_POLLED = 256

_log = Logger()


class DirectoryWatch(events.FileSystemEventHandler):
    """Collects the paths that change below one root, however fast they come.

    `wake` is called, on a thread of watchdog's, when there is something to `take`. Every other
    method blocks. A root that cannot be watched is walked at each `check` that asks for it.

    macOS reports a write only when the file is closed, and Codex and SQLite keep theirs open. So
    with `polls`, each `check` also looks at the files that it was last asked to `follow`.
    """

    def __init__(
        self, root: str, wake: Callable[[], object], is_deep: bool, polls: bool = not IS_LINUX
    ) -> None:
        self.root = root
        self._is_deep = is_deep
        self._wake = wake
        self._real_root = root
        self.identity: object = None
        self._observer: Any = None
        self._is_closed = False
        self._state = threading.Lock()
        self._pending = threading.Lock()
        self._changed: set[str] = set()
        self._polls = polls
        self._followed: dict[str, object] = {}

    def check(self, walk_if_unwatched: bool) -> None:
        """Notice that the root has appeared or been replaced."""
        try:
            identity: object = os.stat(self.root)[1:3]
        except OSError:
            identity = None
        with self._state:
            if identity != self.identity and not self._is_closed:
                self.identity = identity
                self._unwatch()
                if identity is not None:
                    self._start()
                self._note(self.root)
            elif identity is not None and self._observer is None and walk_if_unwatched:
                self._note(self.root)
            for path, stamp in self._followed.items():
                if (now := _stamp(path)) != stamp:
                    self._followed[path] = now
                    self._note(path)

    def follow(self, file: str) -> None:
        """Notice each write from now on, even if the writer keeps the file open."""
        if not self._polls:
            return
        with self._state:
            for path in [file] if self._is_deep else [file, f"{file}-wal"]:
                self._followed[path] = self._followed.pop(path, None) or _stamp(path)
            for path in list(self._followed)[:-_MOST_POLLED]:
                del self._followed[path]

    def take(self) -> set[str]:
        """The root itself stands for everything below it."""
        with self._pending:
            changed, self._changed = self._changed, set()
        return changed

    def walk(self) -> Iterator[str]:
        for directory, _, names in os.walk(self.root):
            yield from (os.path.join(directory, name) for name in names)
            if not self._is_deep:
                return

    def confine(self, path: str) -> str | None:
        """The path as spelt below the root, or None if it or a link leads anywhere else."""
        with suppress(ValueError, OSError):
            root, real = os.path.realpath(self.root), os.path.realpath(path)
            if os.path.isabs(path) and real.startswith(root + os.sep):
                return self.root + real.removeprefix(root)
        return None

    def close(self) -> None:
        with self._state:
            self._is_closed = True
            self._unwatch()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        if event.is_directory:
            if event.src_path == self._real_root and isinstance(event, events.DirDeletedEvent):
                self.identity = None  # Its successor may get the same inode.
            self._note(self.root)
            return
        for path in filter(None, map(os.fsdecode, [event.src_path, event.dest_path])):
            self._note(self.root + path.removeprefix(self._real_root))

    def _note(self, path: str) -> None:
        with self._pending:
            is_first = not self._changed
            self._changed.add(path)
        if is_first:
            self._wake()

    def _start(self) -> None:
        self._real_root = os.path.realpath(self.root)
        try:
            self._observer = Observer()
            self._observer.start()
            self._observer.schedule(
                self, self._real_root, recursive=self._is_deep, event_filter=_CHANGES
            )
        except OSError as error:
            _log.warn("Cannot watch {root}, so it is polled: {error}", root=self.root, error=error)
            self._unwatch()

    def _unwatch(self) -> None:
        if self._observer is not None:
            self._observer.stop()
            self._observer.join()
            self._observer = None


def _stamp(path: str) -> object:
    with suppress(OSError):
        status = os.stat(path)
        return status.st_size, status.st_mtime_ns
    return None
