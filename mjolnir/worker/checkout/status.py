"""Finding what a checkout holds: which files differ from the index, and what is nested in it."""

from __future__ import annotations

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator

from mjolnir.system.paths import Tree, all_parents, is_work_path, named, read_chunks
from mjolnir.worker.checkout.checkpoints.git_index import (
    EXECUTABLE,
    GITLINK,
    LINK,
    REGULAR,
    IndexEntry,
    read_index,
)
from mjolnir.worker.checkout.git import Git, GitError, joined
from mjolnir.worker.checkout.layout import Checkout, below

_MAX_CRLF_BYTES = 8 * 2**20


class CheckoutStatus:
    """One repository's index and untracked paths."""

    def __init__(self, git: Git) -> None:
        self.git = git
        self.tree = Tree(git.path)
        self.head = git.head()
        self.entries, self.index = read_index(git, self.head)
        self.obstacles: list[str] = []  # What a checkpoint cannot carry.
        listed = self._untracked()
        # What is at each tracked path.
        self.tracked = {entry.path: self.tree.status(entry.path) for entry in self.entries}
        self.untracked = [path for path in listed if not path.endswith("/")]
        tops = {path[:-1] for path in listed if path.endswith("/")}
        tops.update(path for path, found in self.tracked.items() if _is_directory(found))
        self.nested = sorted(filter(self._holds_repository, tops))
        self._find_obstacles()

    def _untracked(self) -> list[str]:
        ended = self.git.attempt("ls-files", "-z", "--others", "--exclude-standard")
        if ended.returncode:
            raise GitError("ls-files", ended.returncode, ended.stderr)
        for line in os.fsdecode(ended.stderr).splitlines():
            if line.startswith("warning: could not open directory "):
                self.obstacles.append(f"the unreadable directory {line.split(' ', 5)[5]}")
        listed = os.fsdecode(ended.stdout).split("\0")[:-1]
        if reserved := {path for path in listed if not is_work_path(path.rstrip("/"))}:
            self.obstacles.append(f"{named(reserved)}, whose name Git reserves")
        return [path for path in listed if path not in reserved]

    def _holds_repository(self, path: str) -> bool:
        marker = f"{path}/.git"
        return os.access(below(self.git.path, marker), os.F_OK) and bool(self.tree.status(marker))

    def _find_obstacles(self) -> None:
        # Git lists neither of these, so they would be lost without a word.
        directories = all_parents(self.tracked)
        for path in sorted(filter(self._holds_repository, directories)):
            self.obstacles.append(f"the repository made inside the tracked {named([path])}")
        self.nested = [path for path in self.nested if path not in directories]
        for path in {entry.path for entry in self.entries if entry.mode == GITLINK}:
            plain = _is_directory(self.tracked[path]) and not self._holds_repository(path)
            if plain and any(_files_below(below(self.git.path, path))):
                self.obstacles.append(f"the files in {named([path])}, a submodule not checked out")


class Differences:
    """How the working files differ from the bytes of the index's blobs, with no filter between."""

    def __init__(self, listing: CheckoutStatus, read_all: bool) -> None:
        self.changed = set(listing.untracked)
        self.absent: set[str] = set()
        self.crlf: set[str] = set()  # The same as its blob, but for the line endings.
        self.modes: dict[str, int] = {}  # The same as its blob, with unusual permissions.
        self._tree = listing.tree
        self._allowed = os.stat(listing.git.path).st_mode & 0o777
        self._sizes = {} if read_all else _sizes_of_untouched(listing)
        intended = set(listing.index["intent_to_add"])
        for entry in listing.entries:
            has_blob = entry.stage == "0" and entry not in intended
            self._compare(entry, listing.tracked[entry.path], has_blob)

    def _compare(self, entry: IndexEntry, status: os.stat_result | None, has_blob: bool) -> None:
        kind = stat.S_IFMT(status.st_mode) if status else None
        if kind == stat.S_IFDIR and entry.mode == GITLINK:
            return
        if status is None or kind not in (stat.S_IFREG, stat.S_IFLNK):
            self.absent.add(entry.path)
        elif not (has_blob and self._matches(entry, status)):
            self.changed.add(entry.path)
        elif kind == stat.S_IFREG:
            usual = self._allowed & (0o777 if entry.mode == EXECUTABLE else 0o666)
            if status.st_mode & 0o777 != usual:
                self.modes[entry.path] = status.st_mode & 0o777

    def _matches(self, entry: IndexEntry, status: os.stat_result) -> bool:
        if self._sizes.get(entry.path) == status.st_size and stat.S_ISREG(status.st_mode):
            return True
        path = os.path.join(self._tree.root, entry.path)
        if stat.S_ISLNK(status.st_mode):
            target = os.fsencode(os.readlink(path))
            return entry.mode == LINK and _is_blob(entry, len(target), [target])
        if entry.mode in (LINK, GITLINK) or not os.access(path, os.R_OK):
            return False
        if status.st_size > _MAX_CRLF_BYTES:
            return _is_blob(entry, status.st_size, read_chunks(path))
        with open(path, "rb", buffering=0) as file:
            content = file.readall()
        if _is_blob(entry, len(content), [content]):
            return True
        plain = content.replace(b"\r", b"")
        if plain.replace(b"\n", b"\r\n") == content and _is_blob(entry, len(plain), [plain]):
            self.crlf.add(entry.path)
        return entry.path in self.crlf


def _sizes_of_untouched(listing: CheckoutStatus) -> dict[str, int]:
    """The blob's size, for each file that no filter covers and whose times are as Git noted them.

    Git's other conversions change a file's size, so one of this size need not be read.
    """
    git, index = listing.git, listing.index
    strict = ("-c", "core.checkStat=default", "-c", "core.trustctime=true")
    try:
        touched = git.records(*strict, "diff-files", "--name-only", "-z", "--ignore-submodules")
    except GitError:
        return {}
    plain = set(git.records("ls-files", "-z", "--", ":(attr:!filter)"))
    plain.difference_update(touched, index["skip_worktree"], index["assume_unchanged"])
    entries = [e for e in listing.entries if e.path in plain and e.mode in (REGULAR, EXECUTABLE)]
    objects = joined((entry.object for entry in entries), "\n")
    sizes = git.lines("cat-file", "--buffer", "--batch-check=%(objectsize)", feed=objects)
    return {entry.path: int(size) for entry, size in zip(entries, sizes) if size.isdigit()}


def is_linked_worktree(path: str) -> bool:
    if not os.path.isfile(os.path.join(path, ".git")):
        return False
    ended = Git.at(path).attempt("rev-parse", "--git-dir", "--git-common-dir")
    return len(set(ended.stdout.splitlines())) > 1


def loose_paths(checkout: Checkout) -> tuple[list[str], list[str]]:
    """The files, and the repositories, that lie in a root beside those that we put there."""
    ours = {repository["destination"] for repository in checkout["repositories"]}
    files, repositories = [], []
    pending = [""] if checkout["managed"] and "" not in ours else []
    while pending:
        directory = pending.pop()
        for entry in os.scandir(below(checkout["root"], directory)):
            path = below(directory, entry.name)
            if path in ours:
                continue
            if not entry.is_dir(follow_symlinks=False):
                files.append(path)
            elif not os.path.exists(os.path.join(entry.path, ".git")):
                pending.append(path)
            else:
                repositories.append(path)
    return sorted(files), sorted(repositories)


def linked_worktrees(git: Git) -> list[str]:
    lines = git.lines("worktree", "list", "--porcelain")
    paths = [line.removeprefix("worktree ") for line in lines if line.startswith("worktree ")]
    return [path for path in paths[1:] if os.path.exists(os.path.join(path, ".git"))]


def holds_work(worktree: Git) -> bool:
    """Whether a linked worktree holds more than its repository's refs say."""
    stray = worktree.head() and worktree.run("rev-list", "-1", "HEAD", "--not", "--glob=refs/*")
    return bool(stray or worktree.changed_paths())


def _is_directory(status: os.stat_result | None) -> bool:
    return status is not None and stat.S_ISDIR(status.st_mode)


def _files_below(directory: str) -> Iterator[str]:
    return (name for _, _, names in os.walk(directory) for name in names)


def _is_blob(entry: IndexEntry, size: int, content: Iterable[bytes]) -> bool:
    digest = hashlib.sha1(usedforsecurity=False) if len(entry.object) == 40 else hashlib.sha256()
    digest.update(b"blob %d\0" % size)
    for chunk in content:
        digest.update(chunk)
    return digest.hexdigest() == entry.object
