"""Taking a snapshot of a checkout, without writing to it."""

from __future__ import annotations

import fcntl
import json
import os
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import TypedDict

from mjolnir.protocol.history import (
    PRIVATE_HOME,
    ChangedFiles,
    FilesSnapshot,
    RepositorySnapshot,
    Unfinished,
)
from mjolnir.system.directories import remove_tree
from mjolnir.system.paths import Tree, read_bytes
from mjolnir.worker.checkout.checkpoints.git_state import operation_files
from mjolnir.worker.checkout.git import Git, joined
from mjolnir.worker.checkout.history.limits import LARGEST_FILE_BYTES, require_few_changes
from mjolnir.worker.checkout.history.private_home import HomeTaker
from mjolnir.worker.checkout.history.shadow import ShadowRepository, objects_of
from mjolnir.worker.checkout.history.store import HistoryStore
from mjolnir.worker.checkout.history.unfinished import record_unfinished
from mjolnir.worker.checkout.layout import Checkout

_NAMED_FILES = 100


class RecordRequest(TypedDict):
    directory: str
    checkout: Checkout
    with_home: bool
    since: FilesSnapshot | None  # What to count the changed files from.
    unchanged: FilesSnapshot  # The repositories that are known to be as they were.


class Recorded(TypedDict):
    files: FilesSnapshot
    changed: ChangedFiles | None


def record(request: RecordRequest, environment: Mapping[str, str]) -> Recorded:
    store = HistoryStore(request["directory"], request["checkout"], environment)
    os.makedirs(store.directory, exist_ok=True)
    with store.locked(fcntl.LOCK_EX):
        takers: dict[str, _Taker | HomeTaker] = {
            name: _Taker(store.shadow(name), store.checkout["managed"])
            for name in store.repositories
            if name not in request["unchanged"]
        }
        if request["with_home"]:
            takers[PRIVATE_HOME] = HomeTaker(store.shadow(PRIVATE_HOME))
        files = request["unchanged"] | {name: taker.take() for name, taker in takers.items()}
        store.keep(files, sum(taker.added_bytes for taker in takers.values()))
        since = request["since"]
        return Recorded(files=files, changed=_changed(store, since, files) if since else None)


def _changed(store: HistoryStore, old: FilesSnapshot, new: FilesSnapshot) -> ChangedFiles:
    paths = [
        os.fsencode(store.prefix(name) + path).decode(errors="replace")
        for name in sorted((old.keys() & new.keys()) - {PRIVATE_HOME})
        for path in store.shadow(name).changed_paths(old[name]["tree"], new[name]["tree"])
    ]
    return ChangedFiles(paths=paths[:_NAMED_FILES], count=len(paths))


class _LastTake(TypedDict):
    snapshot: RepositorySnapshot
    index_file: str
    index_stamp: list[int]
    is_stale: bool  # Git has written working files since the shadow's index was refreshed.


class _Taker:
    """One repository's snapshot. The shadow's index remembers which files need no reading."""

    def __init__(self, shadow: ShadowRepository, is_managed: bool) -> None:
        assert shadow.own is not None
        self._shadow = shadow
        self._own = shadow.own
        self._git = shadow.git
        self._is_managed = is_managed
        self._note = os.path.join(shadow.directory, "last")
        self._own_index = shadow.git.using(GIT_INDEX_FILE=self._file("own-index"))
        self.added_bytes = 0

    def take(self) -> RepositorySnapshot:
        last: _LastTake | None = json.loads(read_bytes(self._note) or "null")
        # Without the note, a take that is cut short makes the next one start afresh.
        remove_tree(self._note)
        own, old = self._own, last["snapshot"] if last else None
        if last is None:
            self._shadow.bind(self._is_managed)
            for name in ("index", "index.lock", "own-index", "own-index.lock"):
                remove_tree(self._file(name))
        index_file = last["index_file"] if last else own.file("index")
        stamp = _stamp(index_file)
        head, committed, branch = _head_of(own)
        is_restaged = last is None or last["index_stamp"] != stamp
        index = old["index"] if old and not is_restaged else self._staged(index_file, last is None)
        is_moved = old is None or (old["head"], old["index"]) != (head, index)
        updated, skipped = self._update()
        is_stale = (is_moved or bool(last and last["is_stale"])) and not self._refresh(stamp)
        if is_moved or any(os.path.basename(each) == ".gitignore" for each in updated):
            updated += self._follow_ignore_rules()
        tree = old["tree"] if old and not updated else self._git.text("write-tree", "--missing-ok")
        unfinished = self._unfinished(os.path.dirname(index_file), has_conflicts=index is None)
        new = RepositorySnapshot(
            head=head,
            branch=branch,
            committed=committed,
            index=index,
            tree=tree,
            skipped=skipped,
            unfinished=unfinished,
        )
        if is_moved or (old and unfinished != old["unfinished"]):
            known = [*self._shadow.basis, *(objects_of(old) if old else ())]
            self._git.add_pack(self._counted(self._shadow.pack([new], known)))
        note = _LastTake(snapshot=new, index_file=index_file, index_stamp=stamp, is_stale=is_stale)
        with open(f"{self._note}.new", "w") as file:
            file.write(json.dumps(note))
        os.replace(file.name, self._note)
        return new

    def _unfinished(self, directory: str, has_conflicts: bool) -> Unfinished | None:
        if (files := operation_files(directory)) or has_conflicts:
            return record_unfinished(self._own, self._git, directory, files)
        return None

    def _staged(self, index_file: str, is_first: bool) -> str | None:
        """The tree of the checkout's index, from a copy, which the shadow's own starts as."""
        # With its time, since Git trusts an entry only if the index is younger.
        with suppress(FileNotFoundError):
            shutil.copy2(index_file, self._file("own-index"))
        written = self._own_index.attempt("write-tree", "--missing-ok")
        if is_first:
            with suppress(FileNotFoundError):
                shutil.copy2(index_file, self._file("index"))
        return None if written.returncode else written.stdout.decode().strip()

    def _update(self) -> tuple[list[str], list[str]]:
        """Bring the index up to the working files. Gives the paths that were taken, and skipped."""
        listed = self._git.records("ls-files", "-z", "--modified", "--others", "--exclude-standard")
        tree = Tree(self._git.path)
        sizes = {path: _size(tree, path) for path in listed}
        skipped = {p for p, size in sizes.items() if size > LARGEST_FILE_BYTES or p.endswith("/")}
        # What is gone comes first, since a directory may have taken a file's place.
        taken = sorted(sizes.keys() - skipped, key=sizes.__getitem__)
        size = sum(max(sizes[path], 0) for path in taken)
        require_few_changes(len(sizes), size)
        self.added_bytes += size
        gone = [path for path in taken if sizes[path] < 0]
        self._update_index(gone, "--force-remove")
        self._update_index(taken[len(gone) :], "--add", "--remove", "--replace")
        return taken, sorted(skipped)

    def _refresh(self, index_stamp: list[int]) -> bool:
        """Git reads again each file that was written in the same second as the index, or later."""
        if index_stamp and time.time_ns() - index_stamp[-1] < 10**9:
            return False
        self._git.attempt("update-index", "-q", "--refresh", "--force-write-index")
        return True

    def _follow_ignore_rules(self) -> list[str]:
        """An ignored file is recorded only while the checkout's own index has it."""
        ours, theirs = (
            set(git.records("ls-files", "-z", "--cached", "--ignored", "--exclude-standard"))
            for git in (self._git, self._own_index)
        )
        tree = Tree(self._git.path)
        added = [path for path in theirs - ours if 0 <= _size(tree, path) <= LARGEST_FILE_BYTES]
        self._update_index(ours - theirs, "--force-remove")
        self._update_index(added, "--add", "--remove", "--replace")
        return [*(ours - theirs), *added]

    def _update_index(self, paths: Iterable[str], *options: str) -> None:
        if feed := joined(paths):
            self._git.run("update-index", *options, "-z", "--stdin", feed=feed)

    def _counted(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self.added_bytes += len(chunk)
            yield chunk

    def _file(self, name: str) -> str:
        return os.path.join(self._shadow.directory, name)


def _head_of(git: Git) -> tuple[str | None, str | None, str | None]:
    """Its commit, tree and branch. One process finds all three, unless there is no commit."""
    found = git.attempt("rev-parse", "HEAD", "HEAD^{tree}", "--symbolic-full-name", "HEAD", "--")
    if found.returncode:
        return git.head(), None, git.branch()
    commit, tree, ref = os.fsdecode(found.stdout).split("\n")[:3]
    return commit, tree, None if ref == "HEAD" else ref.removeprefix("refs/heads/")


def _size(tree: Tree, path: str) -> int:
    """It is negative where there is nothing that Git could hold."""
    status = tree.status(path.rstrip("/"))
    if status is None:
        return -1
    full = os.path.join(tree.root, path)
    is_held = os.path.islink(full) or os.path.isfile(full) or os.path.exists(f"{full}/.git")
    return status.st_size if is_held else -1


def _stamp(path: str) -> list[int]:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return []
    return [status.st_ino, status.st_size, status.st_ctime_ns]
