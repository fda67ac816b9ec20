"""The files that a person keeps for an agent in a project, and that Git does not track.

A clone ignores its copies, and each checkout gets them from the source. A checkpoint takes only
those that the session has changed, and never settings, which may hold secrets or grant permissions.
"""

from __future__ import annotations

import glob
import hashlib
import json
import os
import stat
from collections.abc import Mapping, Sequence
from contextlib import suppress

from mjolnir.protocol import Json
from mjolnir.protocol.json_values import as_object
from mjolnir.system.paths import Tree, append, find, is_work_path, parents, read_bytes
from mjolnir.system.small_files import content_of, described, write_files
from mjolnir.worker.checkout.git import Git, ignore_rules

# Each is followed by a kind of agent, and holds the digest of every file that it was given.
_FILES = ".git/mjolnir/files-"
_SETTINGS = ".git/mjolnir/settings-"


def untracked(source: Git, subdirectory: str, patterns: Sequence[str]) -> list[str]:
    """Those that match, in the agent's directory or in one above it."""
    inner = [f"{glob.escape(each)}/" for each in parents(f"{subdirectory}/") if each]
    names = find(source.path, [prefix + each for prefix in ("", *inner) for each in patterns])
    return sorted(set(filter(is_work_path, names)) - _tracked(source, names))


def give(clone: Git, owner: str, files: Json, settings: Mapping[str, Json | None]) -> None:
    """Add the `files` that are missing, and bring `settings` up to date with the source.

    None stands for a settings file that the source lacks, and that the agent may come to write.
    What the clone tracks or would show in a diff is left alone.
    """
    tree, note = Tree(clone.path), _SETTINGS + owner
    before = _noted(os.path.join(clone.path, note))
    names = [name for name in {*files, *settings, *before} if _has_room(tree, name)]
    if not names:
        return
    ignored = set(clone.ignored(names))
    missing = {name for name in names if tree.status(name) is None} - _tracked(clone, names)
    ours = ignored | missing
    if exposed := missing - ignored:
        append(clone.file("info/exclude"), ignore_rules(exposed))
    now = {name: _digest(content_of(file)) if file else None for name, file in settings.items()}
    now = {name: digest for name, digest in now.items() if name in ours}
    # First, so that no checkpoint finds a secret that it does not know to leave out.
    _note(tree, note, {**now, **before})
    for name in ours:
        if before.get(name) and not now.get(name) and tree.status(name):
            os.unlink(os.path.join(clone.path, name))
    stale = missing | {name for name in now if now[name] != before.get(name)}
    wanted = {name: file for name, file in {**files, **settings}.items() if file and name in stale}
    write_files(clone.path, wanted, replace=True)
    _note(tree, note, now)
    if added := {name: _digest(content_of(files[name])) for name in missing & files.keys()}:
        _note(tree, _FILES + owner, _noted(os.path.join(clone.path, _FILES + owner)) | added)


def left_out(clone: str) -> dict[str, bool]:
    """The copies that are not the session's work, and whether it has changed each all the same."""
    unchanged = {name: False for name, changed in _given(clone, _FILES).items() if not changed}
    return unchanged | _given(clone, _SETTINGS)


def _given(clone: str, notes_prefix: str) -> dict[str, bool]:
    notes = glob.glob(f"{glob.escape(os.path.join(clone, notes_prefix))}*")
    given = {name: digest for note in notes for name, digest in _noted(note).items()}
    statuses = {name: Tree(clone).status(name) for name in given}
    return {
        name: _digest(read_bytes(os.path.join(clone, name))) != given[name]
        for name, status in statuses.items()
        if status and stat.S_ISREG(status.st_mode)
    }


def _tracked(git: Git, names: Sequence[str]) -> set[str]:
    tops = sorted({f":(literal){name.partition('/')[0]}" for name in names})
    listed = set(git.records("ls-files", "-z", "--", *tops)) if tops else set()
    # A file below a tracked link or a submodule is not the person's own either.
    return {name for name in names if not listed.isdisjoint((*parents(name), name))}


def _has_room(tree: Tree, name: str) -> bool:
    """Whether a file can be there, with no link or other file on the way to it."""
    on_the_way = filter(None, map(tree.status, parents(name)))
    status = tree.status(name)
    is_clear = all(stat.S_ISDIR(each.st_mode) for each in on_the_way)
    return is_clear and not (status and stat.S_ISDIR(status.st_mode))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _noted(path: str) -> Json:
    with suppress(ValueError):
        noted = as_object(json.loads(read_bytes(path)))
        return {name: digest for name, digest in noted.items() if is_work_path(name)}
    return {}


def _note(tree: Tree, note: str, digests: Json) -> None:
    write_files(tree.root, {note: described(json.dumps(digests).encode(), 0o600)}, replace=True)
