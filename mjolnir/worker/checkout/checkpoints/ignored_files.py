"""What Git does not list in a checkout, and how much of it a checkpoint takes."""

from __future__ import annotations

import os
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from mjolnir.protocol.checkouts import IgnoredRules
from mjolnir.protocol.frames import WireError
from mjolnir.system.paths import all_parents, append, is_work_path, matches, named, parents
from mjolnir.worker.checkout import personal_files
from mjolnir.worker.checkout.creating.source import is_partial_clone
from mjolnir.worker.checkout.git import Git, ignore_rules
from mjolnir.worker.checkout.layout import below
from mjolnir.worker.checkout.status import CheckoutStatus, is_linked_worktree

MAX_IGNORED_BYTES = 2**30
MAX_IGNORED_FILES = 100_000
DIRECTORY_PERMISSIONS = 0o3777

_REBUILT_NAMES = ("node_modules", "__pycache__")
_REBUILT_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG")
_LARGEST_NAMED = 5


class IgnoredFiles:
    """The ignored files, the ignored repositories and the directories of a checkout.

    Its paths are relative to the root. Those that people read or type start at `primary`.
    """

    def __init__(self, primary: str, rules: IgnoredRules) -> None:
        self.files: dict[str, str] = {}  # Path -> full path.
        self.repositories: list[str] = []
        self.directories: dict[str, int] = {}  # Those that are empty, or have an unusual mode.
        self._primary = primary or "."
        self.is_whole = rules.get("whole", False)
        self._patterns = [os.path.normpath(each) for each in rules.get("exclude") or []]
        self._unmatched = set(self._patterns)
        # For each topmost ignored path, the size of each file in it.
        self._sizes: dict[str, dict[str, int]] = defaultdict(dict)
        self._rebuilt: list[str] = []
        self._excluded: list[str] = []
        self._unusable: list[str] = []
        self._changed_settings: list[str] = []
        self._dropped: set[str] = set()

    def search(self, prefix: str, listing: CheckoutStatus) -> list[str]:
        """Look through the repository at `prefix`, and give the ignored repositories in it."""
        listed = {*listing.tracked, *listing.untracked, *listing.nested}
        holding = all_parents(listed)
        usual = os.stat(listing.git.path).st_mode & DIRECTORY_PERMISSIONS
        personal = personal_files.left_out(listing.git.path)
        changed = (name for name in personal if personal[name] and name not in listed)
        self._changed_settings += [self._shown(below(prefix, name)) for name in changed]
        passed_over = {".git", *personal}
        found, pending = [], [("", "")]
        while pending:
            directory, outer = pending.pop()
            entries = _entries(below(listing.git.path, directory))
            if directory:
                self._note_directory(
                    below(prefix, directory), below(listing.git.path, directory), entries, usual
                )
            for entry in entries:
                inner = below(directory, entry.name)
                is_directory = entry.is_dir(follow_symlinks=False)
                is_plain = is_directory and inner not in listing.nested
                if inner in passed_over or (inner in listed and not is_plain):
                    continue
                path = below(prefix, inner)
                if is_directory and inner in holding:
                    pending.append((inner, ""))
                elif self._stays_out(path, entry):
                    continue
                elif not is_directory:
                    self._note_file(path, entry, outer or path)
                elif not _is_repository(entry.path):
                    pending.append((inner, outer or path))
                elif not is_linked_worktree(entry.path):
                    self._sizes[outer or path][path] = _size_of(entry.path)
                    found.append(path)
        self.repositories += found
        return found

    def settle(self) -> list[str]:
        """Drop what passes the limits, and give a phrase for each kind of thing that stays out."""
        if self._unmatched:
            raise WireError(
                "refused",
                f"`exclude` leaves out only ignored files, and {named(self._unmatched)} names none",
            )
        excess = "; ".join(self._drop_excess())
        limits = f"{_amount(MAX_IGNORED_BYTES)} or {MAX_IGNORED_FILES:,} files"
        way_out = "Remove them, or leave them out with `exclude`"
        if self.is_whole and excess:
            raise WireError(
                "refused", f"the ignored files pass {limits}. The largest are {excess}. {way_out}"
            )
        if self.is_whole and self._unusable:
            raise WireError(
                "refused", f"a checkpoint cannot carry {named(self._unusable)}. {way_out}"
            )
        phrases = {
            "directories that a tool rebuilds": named(_without_repeats(self._rebuilt)),
            "changes to the agent's own settings": named(self._changed_settings),
            "excluded files": named(self._excluded),
            f"ignored files past {limits}": excess,
            "ignored files that cannot be carried": named(self._unusable),
        }
        return [f"{kind} ({paths})" for kind, paths in phrases.items() if paths]

    def is_kept(self, path: str) -> bool:
        return self._dropped.isdisjoint((*parents(path), path))

    def _shown(self, path: str) -> str:
        inside = path.removeprefix(f"{self._primary}/")
        return inside if inside != path else os.path.relpath(f"/{path}", f"/{self._primary}")

    def _stays_out(self, path: str, entry: os.DirEntry[str]) -> bool:
        shown, is_directory = self._shown(path), entry.is_dir(follow_symlinks=False)
        steps = (*parents(shown), shown) if self._patterns else ()
        chosen = {p for p in self._patterns for step in steps if p == step or matches(step, p)}
        access = os.R_OK | (os.X_OK if is_directory else 0)
        if chosen:
            self._unmatched -= chosen
            self._excluded.append(shown)
        elif is_directory and _is_rebuilt(entry):
            self._rebuilt.append(shown)
        elif not (is_work_path(entry.name) and (entry.is_symlink() or os.access(entry, access))):
            self._unusable.append(shown)
        else:
            return False
        return True

    def _note_directory(
        self, path: str, full: str, entries: Sequence[os.DirEntry[str]], usual: int
    ) -> None:
        status = _status(full)
        if status and (not entries or status.st_mode & DIRECTORY_PERMISSIONS != usual):
            self.directories[path] = status.st_mode & DIRECTORY_PERMISSIONS

    def _note_file(self, path: str, entry: os.DirEntry[str], outer: str) -> None:
        status = _status(entry.path)
        if status and stat.S_IFMT(status.st_mode) in (stat.S_IFREG, stat.S_IFLNK):
            self.files[path] = entry.path
            self._sizes[outer][path] = status.st_size

    def _drop_excess(self) -> list[str]:
        """Drop the fullest directories, then the largest files. Gives words for the largest."""
        dropped: dict[str, dict[str, int]] = defaultdict(dict)
        count = sum(map(len, self._sizes.values()))
        for outer in sorted(self._sizes, key=lambda outer: -len(self._sizes[outer])):
            if count > MAX_IGNORED_FILES:
                dropped[outer] = self._sizes.pop(outer)
                count -= len(dropped[outer])
        kept = [(n, p, outer) for outer, sizes in self._sizes.items() for p, n in sizes.items()]
        total = sum(size for size, _, _ in kept)
        for size, path, outer in sorted(kept, reverse=True):
            if total > MAX_IGNORED_BYTES:
                dropped[outer][path] = size
                total -= size
        if dropped:
            self._dropped = {path for sizes in dropped.values() for path in sizes}
            self.files = {p: full for p, full in self.files.items() if self.is_kept(p)}
            self.directories = {p: mode for p, mode in self.directories.items() if self.is_kept(p)}
        largest = sorted(dropped.values(), key=lambda sizes: -sum(sizes.values()))
        more = len(largest) - _LARGEST_NAMED
        return [*map(self._described, largest[:_LARGEST_NAMED]), *[f"{more} more"] * (more > 0)]

    def _described(self, sizes: dict[str, int]) -> str:
        name = named([self._shown(os.path.commonpath(list(sizes)))])
        count = f" in {len(sizes):,} files" if len(sizes) > 1 else ""
        return f"{name}, {_amount(sum(sizes.values()))}{count}"


def keep_ignored(git: Git, paths: Iterable[str]) -> None:
    """See to it that a repository ignores these, which another machine's own rules may have."""
    if wanted := set(paths):
        listed = git.records("ls-files", "-z", "--others", "--exclude-standard")
        if exposed := wanted.intersection(path.rstrip("/") for path in listed):
            append(git.file("info/exclude"), ignore_rules(exposed))


def _entries(directory: str) -> list[os.DirEntry[str]]:
    """A running program may have just removed it. `status` reports one that cannot be read."""
    try:
        return list(os.scandir(directory))
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []


def _status(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except FileNotFoundError:
        return None


def _is_rebuilt(directory: os.DirEntry[str]) -> bool:
    marks = (os.path.join(directory.path, mark) for mark in _REBUILT_MARKS)
    return directory.name in _REBUILT_NAMES or any(map(os.path.isfile, marks))


def _is_repository(directory: str) -> bool:
    """One that is damaged or partial is carried as plain files, without its `.git`."""
    if not os.path.exists(os.path.join(directory, ".git")):
        return False
    git = Git.at(directory)
    return not (git.attempt("rev-parse", "--git-dir").returncode or is_partial_clone(git))


def _size_of(repository: str) -> int:
    """Of its history. Its own ignored files are counted when it is searched."""
    walked = os.walk(os.path.join(repository, ".git"))
    statuses = (
        _status(os.path.join(parent, name)) for parent, _, names in walked for name in names
    )
    return sum(status.st_size for status in statuses if status)


def _without_repeats(rebuilt: Sequence[str]) -> Iterator[str]:
    """Python leaves a cache in every package, which would crowd out the names that matter."""
    return ("__pycache__" if path.endswith("/__pycache__") else path for path in rebuilt)


def _amount(size: int) -> str:
    return f"{size / 2**30:.3g} GiB" if size >= 2**30 else f"{-(-size // 2**20)} MiB"
