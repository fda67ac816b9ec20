"""Changing a user's working files, index and HEAD, all together or not at all.

New files are written aside and synced first, so a full disk stops the change before it begins. Then
a plan is stored, and only renames follow: each old file goes aside, and a new one takes its place.
Whoever next takes the lock undoes the renames of a plan that was not carried through.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import signal
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from mjolnir.protocol.frames import WireError
from mjolnir.system.directories import remove_tree, sync
from mjolnir.system.paths import Tree, all_parents, is_relative, named, parents, read_bytes
from mjolnir.worker.checkout.folded_names import twins_in
from mjolnir.worker.checkout.git import Git

_NAME = "mjolnir-apply"
_PLAN = "plan.json"

# Path -> the fingerprints of what is there and of what is to be, each None for nothing.
_Steps = dict[str, list["str | None"]]


class Replacement:
    """Replacing paths below `root` with those in `new`, and keeping the old ones in `old`."""

    def __init__(self, root: str, aside: str) -> None:
        self.root, self.aside = root, aside
        self.new, self.old = os.path.join(aside, "new"), os.path.join(aside, "old")

    def plan(self, paths: Iterable[str]) -> _Steps:
        """A directory that is new, or that gives way to a file, is one step."""
        root, new = Tree(self.root), Tree(self.new)

        def step(path: str) -> str:
            whole = (p for p in parents(path) if _is_file(new, p) or not _is_directory(root, p))
            return next(whole, path)

        steps = sorted(set(map(step, paths)))
        for path in steps:
            _keep_permissions(root.status(path), new, path)
            Tree(self.old).make_parents(path)
        sync(*(path for path in _walk(self.new) if not os.path.islink(path)))
        found = {path: [_fingerprint(root, path), _fingerprint(new, path)] for path in steps}
        return self._with_respellings(found)

    def _with_respellings(self, steps: _Steps) -> _Steps:
        """Where two names are one file, the old name goes first, and then the new one comes."""
        groups = twins_in(self.root, steps)
        staged = {os.path.relpath(path, self.new) for path in _walk(self.new)} if groups else set()
        for twins in groups:
            (old, new), *_ = [steps.pop(path) for path in twins]
            going, *_, coming = sorted(twins, key=staged.__contains__)
            steps[going], steps[coming] = [old, None], [None, new]
        return steps

    def carry_out(self, steps: _Steps) -> None:
        for path, (old, new) in steps.items():
            if _fingerprint(Tree(self.root), path) != old:
                raise changed_meanwhile([path])
            if old:
                os.rename(os.path.join(self.root, path), os.path.join(self.old, path))
            if new:
                os.rename(os.path.join(self.new, path), os.path.join(self.root, path))
        self._sync(steps)

    def undo(self, steps: _Steps) -> list[str]:
        """Gives the paths that somebody has written since, whose old files stay aside."""
        kept = []
        for path, (old, new) in reversed(steps.items()):
            if not is_relative(path):
                continue
            current, saved = os.path.join(self.root, path), os.path.join(self.old, path)
            if new and _fingerprint(Tree(self.root), path) == new:
                remove_tree(os.path.join(self.new, path))
                os.rename(current, os.path.join(self.new, path))
            if not (old and Tree(self.old).status(path)):
                continue
            if os.path.lexists(current):
                kept.append(path)
            else:
                os.rename(saved, Tree(self.root).make_parents(path))
        self._sync(steps)
        return kept

    def prune(self, steps: _Steps) -> None:
        """Remove the directories that deletions have emptied, as Git would."""
        for path in (path for path, (_, new) in steps.items() if new is None):
            with suppress(OSError):
                for parent in reversed(list(parents(path))):
                    os.rmdir(os.path.join(self.root, parent))

    def respell_directories(self, steps: _Steps) -> None:
        """A directory that was there keeps its case, whichever a new file's path gave it."""
        wanted = all_parents(path for path, (_, new) in steps.items() if new)
        for twins in twins_in(self.root, all_parents(steps)):
            going, *_, coming = sorted(twins, key=wanted.__contains__)
            if coming in wanted:
                with suppress(OSError):
                    os.rename(os.path.join(self.root, going), os.path.join(self.root, coming))

    def _sync(self, steps: _Steps) -> None:
        directories = {os.path.dirname(path) for path in steps}
        changed = (os.path.join(top, each) for each in directories for top in (self.old, self.root))
        sync(*filter(os.path.isdir, changed))


class Transaction:
    """One change to a repository. New working files go in `files.new`, an index in `own.new`."""

    def __init__(self, git: Git, directory: str) -> None:
        self.notices: list[str] = []
        self.has_new_index = False
        self._git = git
        self._aside = os.path.join(directory, _NAME)
        self.own = Replacement(directory, os.path.join(self._aside, "git"))
        # A rename cannot cross file systems, and a linked worktree may be on another.
        is_near = os.stat(directory).st_dev == os.stat(git.path).st_dev
        aside = os.path.join(self._aside, "files") if is_near else f"{git.path}/.{_NAME}"
        self.files = Replacement(git.path, aside)

    def commit(
        self,
        paths: Iterable[str],
        heads: list[str | None],
        check: Callable[[], None],
        why: str = "mj apply",
    ) -> None:
        """`heads` are the old one and the new. `check` raises if the files have changed lately."""
        (old_head, new_head), moves = heads, heads[0] != heads[1]
        files, own = self.files.plan(paths), self.own.plan(["index"] if moves else [])
        check()
        plan = {"files": files, "own": own, "head": new_head if moves else None}
        Tree(self._aside).write(f"{_PLAN}.new", [json.dumps(plan).encode()])
        sync(f"{self._plan}.new")
        os.rename(f"{self._plan}.new", self._plan)
        for directory in (self._aside, self.own.root):
            sync(directory)
        # From here a request to stop would take as long to obey as to ignore.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        self.files.carry_out(files)
        self.own.carry_out(own)
        if moves and new_head:
            self._git.run("update-ref", "-m", why, "HEAD", new_head, old_head or "")
        os.unlink(self._plan)
        self.has_new_index = moves
        sync(self._aside)
        self.files.prune(files)
        self.files.respell_directories(files)

    def settle(self) -> None:
        """Undo a plan that was not carried through, and clear away what was set aside."""
        if os.path.exists(self._plan):
            plan = json.loads(read_bytes(self._plan))
            # Moving HEAD is the last step.
            if plan["head"] is None or plan["head"] != self._git.head():
                self.own.undo(plan["own"])
                if kept := self.files.undo(plan["files"]):
                    self._preserve(kept)
            os.unlink(self._plan)
        remove_tree(self.files.aside)
        remove_tree(self._aside)

    @property
    def _plan(self) -> str:
        return os.path.join(self._aside, _PLAN)

    def _preserve(self, paths: list[str]) -> None:
        top = os.path.dirname(self.files.aside)
        top = self.own.root if top == self._aside else top
        saved = os.path.join(top, f"mjolnir-saved-{os.urandom(4).hex()}")
        os.rename(self.files.old, saved)
        self.notices.append(
            f"An apply was cut short and has been undone, except in {named(paths)}, which changed "
            f"afterwards. What it had replaced there is in {saved}."
        )


@contextmanager
def transaction(git: Git) -> Iterator[Transaction]:
    """Keeps out other applies, which wait, and Git's own commands, which find the index locked."""
    directory = git.text("rev-parse", "--absolute-git-dir")
    descriptor, lock = os.open(directory, os.O_RDONLY), os.path.join(directory, "index.lock")
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        # As a link, it is made in one step and can be known as ours after a kill.
        if not _is_ours(lock):
            if os.path.lexists(lock):
                raise WireError(
                    "refused", f"another Git command is using {git.path}: its index is locked"
                )
            os.symlink(_NAME, lock)
        change = Transaction(git, directory)
        try:
            change.settle()
            for each in (change.files, change.own):
                os.makedirs(each.aside, 0o700)
                os.mkdir(each.new)
                os.mkdir(each.old)
            yield change
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            change.settle()
            os.unlink(lock)
        if change.has_new_index:
            # It locks the index, so the next apply must still be waiting.
            git.attempt("update-index", "-q", "--refresh")
    finally:
        os.close(descriptor)


def is_interrupted(git: Git) -> bool:
    """Whether an apply may have left something behind."""
    directory = git.text("rev-parse", "--absolute-git-dir")
    return os.path.lexists(f"{directory}/{_NAME}") or _is_ours(f"{directory}/index.lock")


def _is_ours(lock: str) -> bool:
    return os.path.islink(lock) and os.readlink(lock) == _NAME


def changed_meanwhile(paths: Iterable[str]) -> WireError:
    return WireError("refused", f"{named(paths)} changed meanwhile; nothing was changed")


def _is_directory(tree: Tree, path: str) -> bool:
    status = tree.status(path)
    return status is not None and stat.S_ISDIR(status.st_mode)


def _is_file(tree: Tree, path: str) -> bool:
    return tree.status(path) is not None and not _is_directory(tree, path)


def _keep_permissions(old: os.stat_result | None, new: Tree, path: str) -> None:
    """Git records only whether a file is executable, and a private file must stay private."""
    status = new.status(path)
    if old and status and stat.S_ISREG(old.st_mode) and stat.S_ISREG(status.st_mode):
        mode = old.st_mode & 0o777
        if (old.st_mode ^ status.st_mode) & 0o100:
            mode = mode & 0o666 | ((mode & 0o444) >> 2 if status.st_mode & 0o100 else 0)
        os.chmod(os.path.join(new.root, path), mode)


def _walk(top: str) -> Iterator[str]:
    yield top
    for parent, directories, names in () if os.path.islink(top) else os.walk(top):
        yield from (os.path.join(parent, name) for name in directories + names)


def _fingerprint(tree: Tree, path: str) -> str | None:
    """It outlasts a rename, and no write to the path or below it."""
    if tree.status(path) is None:
        return None
    top, digest = os.path.join(tree.root, path), hashlib.sha256()
    for each in sorted(_walk(top)):
        status = os.lstat(each)
        written = () if stat.S_ISDIR(status.st_mode) else (status.st_size, status.st_mtime_ns)
        digest.update(ascii((each.removeprefix(top), status.st_ino, *written)).encode())
    return digest.hexdigest()
