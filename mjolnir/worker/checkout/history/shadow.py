"""A repository of our own that shares a checkout's working files, and holds their snapshots.

It has its own settings, so recording runs no filter or hook that the agent has configured.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from mjolnir.protocol.checkouts import config_text
from mjolnir.protocol.history import RepositorySnapshot
from mjolnir.system.directories import remove_tree
from mjolnir.system.paths import append, find, read_bytes
from mjolnir.worker.checkout.git import Git, joined
from mjolnir.worker.checkout.records import read_basis

_COPIED_SETTINGS = r"^core\.(excludesfile|filemode|ignorecase|precomposeunicode|symlinks)$"
_OBJECT_FILES = ("??/*", "pack/*.pack", "pack/*.idx")


class ShadowRepository:
    """`own` is the checkout's own repository. An agent's home has none."""

    def __init__(
        self, directory: str, work_tree: str, own: Git | None, environment: Mapping[str, str]
    ) -> None:
        self.directory = directory
        self.own = own
        self.git = Git(work_tree, {**environment, "GIT_DIR": directory, "GIT_WORK_TREE": work_tree})
        self.objects = os.path.join(directory, "objects")

    @cached_property
    def reader(self) -> Git:
        """It sees the checkout's objects too. One that wrote would leave out those, to be lost."""
        if self.own is None:
            return self.git
        objects, shallow = self.own.file("objects"), self.own.file("shallow")
        return with_objects(self.git, objects).using(GIT_SHALLOW_FILE=shallow)

    @property
    def basis(self) -> list[str]:
        """The history that the session began with, which snapshots stand on."""
        return read_bytes(os.path.join(self.directory, "basis")).decode().split()

    def create(self, object_format: str) -> None:
        """By hand, since `git init` would add a process to the start of every session."""
        settings = [
            ("core.repositoryformatversion", "1"),
            ("extensions.objectformat", object_format),
            ("core.untrackedCache", "false"),
        ]
        for name in ("refs", "info", "objects/info", "objects/pack", "linked/pack"):
            os.makedirs(os.path.join(self.directory, name), exist_ok=True)
        self._write("HEAD", b"ref: refs/heads/none\n")
        self._write("config", config_text(settings).encode())
        self._write("info/attributes", b"* -text -filter -ident -working-tree-encoding\n")
        self._write("objects/info/alternates", b"../linked\n")

    def bind(self, is_managed: bool) -> None:
        """Take what it needs from the checkout's repository. This can be repeated."""
        if self.own is None:
            self.create("sha1")
            return
        asked = ("--show-object-format", "--git-path", "objects", "--git-path", "info/exclude")
        object_format, *paths = self.own.lines("rev-parse", *asked)
        objects, exclude = (os.path.join(self.own.path, path) for path in paths)
        self.create(object_format)
        found = self.own.ask("config", "-z", "--get-regexp", _COPIED_SETTINGS) or ""
        pairs = [each.partition("\n") for each in found.split("\0")[:-1]]
        settings = config_text((key, value if has else "true") for key, has, value in pairs)
        append(os.path.join(self.directory, "config"), os.fsencode(settings))
        remove_tree(link := os.path.join(self.directory, "info/exclude"))
        os.symlink(exclude, link)
        basis = read_basis(self.own) if is_managed else self.basis or [self.own.head() or ""]
        self._write("basis", joined(basis, "\n"))
        if is_managed:
            self._link(objects)

    def pack(
        self, snapshots: Sequence[RepositorySnapshot], known: Iterable[str]
    ) -> Iterator[bytes]:
        """All that these snapshots need beyond the `known` objects."""
        wanted = {name for each in snapshots for name in objects_of(each)}
        known, head = self.reader.present(known), snapshots[-1]["head"]
        commits = [each for each in self.basis if each in known]
        # Git leaves a known commit's files out of another commit, but not out of a bare tree.
        if head and commits and (near := self.reader.ask("merge-base", head, *commits)):
            known.append(f"{near}^{{tree}}")
        return self.reader.pack(wanted, known)

    def keep_only(self, snapshots: Sequence[RepositorySnapshot]) -> None:
        old = find(self.objects, _OBJECT_FILES)
        said = b"".join(
            self.git.stream("index-pack", "--stdin", feed=self.pack(snapshots, self.basis))
        )
        for path in old:
            if said.split()[1].decode() not in path:
                os.unlink(os.path.join(self.objects, path))

    def changed_paths(self, old: str, new: str, *options: str) -> list[str]:
        if old == new:
            return []
        return self.reader.records("diff-tree", "-r", "-z", "--name-only", *options, old, new, "--")

    def _link(self, objects: str) -> None:
        """Hard links take no room, and outlast a `git gc` after the history was rewritten."""
        linked = os.path.join(self.directory, "linked")
        # On another file system the checkout's own copy has to do.
        with suppress(OSError):
            for path in find(objects, _OBJECT_FILES):
                os.makedirs(os.path.dirname(target := os.path.join(linked, path)), exist_ok=True)
                if not os.path.exists(target):
                    os.link(os.path.join(objects, path), target)

    def _write(self, name: str, content: bytes) -> None:
        with open(os.path.join(self.directory, name), "wb") as file:
            file.write(content)


def objects_of(snapshot: RepositorySnapshot) -> list[str]:
    return [snapshot["tree"], *git_objects_of(snapshot)]


def git_objects_of(snapshot: RepositorySnapshot) -> list[str]:
    """Those that the checkout's own repository needs, which leaves out the working files."""
    found = [snapshot["head"], snapshot["index"]]
    if unfinished := snapshot["unfinished"]:
        found += [unfinished["tree"], *unfinished["objects"], *unfinished["branches"].values()]
    return [each for each in found if each]


def branches_of(snapshot: RepositorySnapshot) -> set[str]:
    """Those that restoring it moves."""
    rebased = snapshot["unfinished"]["branches"] if snapshot["unfinished"] else {}
    return {name for name in (snapshot["branch"], *rebased) if name}


def with_objects(git: Git, directory: str) -> Git:
    """The same repository, able to read another directory of objects."""
    quoted = directory.replace("\\", "\\\\").replace('"', '\\"')
    return git.using(GIT_ALTERNATE_OBJECT_DIRECTORIES=f'"{quoted}"')
