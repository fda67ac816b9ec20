"""The agent's own record of its conversation, on its way into an archive and out again."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from typing import TypedDict

from mjolnir.protocol.frames import WireError
from mjolnir.system.directories import scratch, sync
from mjolnir.system.paths import Tree, find, is_relative, is_within, matches, named, read_chunks
from mjolnir.worker.checkout.checkpoints.archive import Archive, ArchiveWriter, sha256_of
from mjolnir.worker.checkout.checkpoints.manifest import File, Payload


class AgentFiles(TypedDict):
    root: str
    files: list[str]  # Glob patterns, relative to the root.


def add_native(writer: ArchiveWriter, native: AgentFiles) -> list[File]:
    found = writer.add_files(native["root"], find(native["root"], native["files"]))
    return list(filter(_stays_inside, found))


def restore_native(archive: Archive, native: AgentFiles, notices: list[str]) -> None:
    """The root may be the user's own, so only files that the patterns select are written."""
    root, wanted, unwanted = os.path.realpath(native["root"]), [], []
    for file in archive.manifest["native"]:
        if not (_stays_inside(file) and any(matches(file["path"], p) for p in native["files"])):
            unwanted.append(file["path"])
        elif _supersedes(archive, file, os.path.join(root, file["path"])):
            wanted.append(file)
    if unwanted:
        notices.append(f"Left out, as no part of the conversation: {named(unwanted)}.")
    if wanted:
        os.makedirs(root, 0o700, exist_ok=True)
        with scratch(os.path.join(root, "mjolnir-restore")) as staging:
            for file in wanted:
                _write_file(archive, file, root, staging)


def _stays_inside(file: File) -> bool:
    return not isinstance(file["content"], str) or is_relative(file["content"])


def _supersedes(archive: Archive, file: File, path: str) -> bool:
    """Whether the archive's file should be at a path, in place of whatever is there."""
    if not os.path.lexists(path):
        return True
    status, content = os.lstat(path), file["content"]
    if isinstance(content, str) or not stat.S_ISREG(status.st_mode):
        return False
    # A conversation mostly grows at its end, and then no clock has to be trusted.
    shared = min(status.st_size, content["size"])
    if _same_beginning(archive, content, path, shared):
        return content["size"] > status.st_size
    return file["modified_ns"] > status.st_mtime_ns


def _same_beginning(archive: Archive, content: Payload, path: str, size: int) -> bool:
    ours, theirs = _first(size, archive.read(content)), _first(size, read_chunks(path))
    return sha256_of(ours) == sha256_of(theirs)


def _first(size: int, chunks: Iterator[bytes]) -> Iterator[bytes]:
    while size > 0 and (chunk := next(chunks, b"")):
        yield chunk[:size]
        size -= len(chunk)


def _write_file(archive: Archive, file: File, root: str, staging: str) -> None:
    path, staged = os.path.join(root, file["path"]), os.path.join(staging, "file")
    if not is_within(os.path.realpath(os.path.dirname(path)), root):
        raise WireError("refused", f"{named([file['path']])} leads out of {root} through a link")
    archive.extract({**file, "path": "file"}, Tree(staging))
    if not isinstance(file["content"], str):
        os.utime(staged, ns=(file["modified_ns"], file["modified_ns"]))
        sync(staged)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    os.replace(staged, path)
