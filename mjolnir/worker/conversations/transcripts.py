"""Conversations that are files in the agent's home."""

from __future__ import annotations

import glob
import json
import os
import shutil
from collections.abc import Iterator
from datetime import datetime, timezone
from functools import reduce
from typing import NamedTuple

from mjolnir.harnesses.storage import (
    TranscriptFolder,
    TranscriptHeader,
    TranscriptStorage,
    is_plain_name,
)
from mjolnir.protocol.frames import encode
from mjolnir.system.directories import remove_tree
from mjolnir.system.paths import Tree, append, find, is_within, matches, read_bytes
from mjolnir.worker.checkout.checkpoints.agent_files import AgentFiles
from mjolnir.worker.conversations.copies import agree, extends, install, is_file, later

# In an archive, paths below this start from the agent's folder. The number is the format's.
CARRIED = "transcripts-1"

_HEADER_BYTES = 2**22


class _Member(NamedTuple):
    """One copy of one of a conversation's files."""

    path: str  # From the folder.
    file: str
    is_transcript: bool = False  # The conversation's own, by which the agent finds it.
    is_shared: bool = False  # It has an id of its own, and may be in use under that.
    size: int | None = None  # How much of it counts, if not all.


def gather(
    storage: TranscriptStorage, folders: list[str], native_ids: list[str], staging: str
) -> AgentFiles | None:
    remove_tree(staging)
    copies: dict[str, list[_Member]] = {}
    for native_id in native_ids:
        copies |= _copies(storage, folders, native_id)
    if not any(members[0].is_transcript for members in copies.values()):
        return None
    for path, members in copies.items():
        latest = _latest(members)
        staged = shutil.copy2(latest.file, Tree(staging).make_parents(f"{CARRIED}/{path}"))
        if latest.size is not None and latest.size < os.path.getsize(staged):
            os.truncate(staged, latest.size)
    return AgentFiles(root=staging, files=[f"{CARRIED}/**"])


def restore(
    storage: TranscriptStorage,
    home: str,
    folders: list[str],
    native_id: str,
    staging: str,
    cwd: str,
    borrowed: bool,
) -> None:
    """Leave the latest copy of each file in the folder of `cwd`, and the transcript only there."""
    tree = Tree(home)
    index = {
        path: os.fsdecode(read_bytes(os.path.join(home, path)))
        for path in find(home, storage.index)
    }
    cwd = os.path.realpath(cwd) if storage.resolves_cwd else os.path.abspath(cwd)
    folder = storage.folder(cwd, index)
    if borrowed:
        # The parent may be writing to its copy, so that stays where it is.
        holding = (each for each in folders if _copies(storage, [each], native_id))
        folder = next((TranscriptFolder(os.path.relpath(each, home)) for each in holding), folder)
    carried = os.path.join(staging, CARRIED)
    copies = _copies(storage, folders + ([] if os.path.islink(carried) else [carried]), native_id)
    for name, text in folder.markers.items() if copies else ():
        if not tree.status(f"{folder.path}/{name}"):
            Tree(staging).write(marker := os.urandom(8).hex(), [os.fsencode(text)])
            install(os.path.join(staging, marker), tree, f"{folder.path}/{name}")
    renewal = None if borrowed else storage.renewal(datetime.now(timezone.utc))
    for path, members in copies.items():
        placed = f"{folder.path}/{path}"
        _settle(members, tree, placed, carried, borrowed)
        if renewal and members[0].is_transcript and is_file(tree, placed):
            # The last line may have been cut short, and an empty one does no harm.
            append(os.path.join(home, placed), b"\n" + encode(renewal))


def _settle(members: list[_Member], home: Tree, path: str, carried: str, borrowed: bool) -> None:
    destination = os.path.realpath(os.path.join(home.root, path))
    held = next((member for member in members if member.file == destination), None)
    latest = _latest([held, *members] if held else members)
    if held and (borrowed or latest.is_shared):
        if extends(latest.file, held.file):
            install(latest.file, home, path)
        return
    if held and held != latest and held.is_transcript:
        _keep_if_different(held.file, latest.file)
    if held != latest:
        install(latest.file, home, path)
    # Side files stay as well, because transcripts name them by their full paths.
    for member in members if latest.is_transcript and not borrowed else ():
        if member != held and not member.file.startswith(carried + os.sep):
            _keep_if_different(member.file, destination)
            os.unlink(member.file)


def _keep_if_different(loser: str, winner: str) -> None:
    """Someone went on with both copies. The agent loads one, and the other is not lost."""
    if not agree(loser, winner):
        shutil.copy2(loser, f"{loser}.superseded-{os.stat(loser).st_mtime_ns}")


def _latest(members: list[_Member]) -> _Member:
    by_file = {member.file: member for member in members}
    return by_file[reduce(later, by_file)]


def folders_of(storage: TranscriptStorage, home: str, spared: str | None) -> list[str]:
    """Real paths, so that a folder with two names is not taken for a stale copy of itself."""
    found = glob.glob(os.path.join(glob.escape(home), storage.folders, ""))
    real = {os.path.realpath(folder) for folder in found}
    return sorted(each for each in real if not (spared and is_within(spared, each)))


def logs_of(storage: TranscriptStorage, folder: str, native_id: str) -> list[str]:
    """The conversation's transcript in that folder, and those of its sub-agents."""
    members = _members(storage, Tree(folder), native_id)
    return [each.file for each in members if each.file.endswith(".jsonl") and each.size is None]


def _copies(
    storage: TranscriptStorage, folders: list[str], native_id: str
) -> dict[str, list[_Member]]:
    copies: dict[str, list[_Member]] = {}
    for folder in folders:
        for member in _members(storage, Tree(folder), native_id):
            copies.setdefault(member.path, []).append(member)
    return copies


def _members(storage: TranscriptStorage, folder: Tree, native_id: str) -> Iterator[_Member]:
    def member(path: str) -> _Member:
        return _Member(path, os.path.join(folder.root, path))

    own = _transcripts(storage, folder, native_id)
    if not own:
        return
    yield from (member(path)._replace(is_transcript=True) for path in own)
    for path in find(folder.root, storage.side_files(native_id)):
        if path not in own and is_file(folder, path):
            yield member(path)

    family = {**own, **_sub_agents(storage, folder, native_id)}
    yield from (member(path)._replace(is_shared=True) for path in family if path not in own)
    # A fork's transcript may only point into its parent's, of which the rest stays behind.
    pending = list(family.values())
    while pending:
        header = pending.pop()
        if header.base and is_plain_name(header.base):
            for path, base in _transcripts(storage, folder, header.base).items():
                if path not in family:
                    family[path] = base
                    pending.append(base)
                    yield member(path)._replace(is_shared=True, size=header.base_bytes)


def _transcripts(
    storage: TranscriptStorage, folder: Tree, native_id: str
) -> dict[str, TranscriptHeader]:
    headers = {
        path: _header(storage, folder, path) or TranscriptHeader(native_id)
        for path in find(folder.root, [storage.transcript(native_id)])
        if is_file(folder, path)
    }
    return {path: header for path, header in headers.items() if header.native_id == native_id}


def _sub_agents(
    storage: TranscriptStorage, folder: Tree, native_id: str
) -> dict[str, TranscriptHeader]:
    children: dict[str | None, dict[str, TranscriptHeader]] = {}
    for path in storage.possible_sub_agents(
        native_id, find(folder.root, [storage.transcript("*")])
    ):
        header = _header(storage, folder, path) if is_file(folder, path) else None
        child = header.native_id or "" if header else ""
        if header and is_plain_name(child) and matches(path, storage.transcript(child)):
            children.setdefault(header.parent, {})[path] = header
    found: dict[str, TranscriptHeader] = {}
    pending: list[str | None] = [native_id]
    while pending:
        generation = children.pop(pending.pop(), {})
        found.update(generation)
        pending += (header.native_id for header in generation.values())
    return found


def _header(storage: TranscriptStorage, folder: Tree, path: str) -> TranscriptHeader | None:
    with open(os.path.join(folder.root, path), "rb") as file:
        line = file.readline(_HEADER_BYTES)
    try:
        return storage.header(json.loads(line))
    except (ValueError, RecursionError):
        return None
