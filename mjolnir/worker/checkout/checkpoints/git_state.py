"""The files of Git's own that a checkpoint carries, above all those of an unfinished operation.

Some of them can tell Git to run a program, so each passes through `disarmed` on its way back.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from mjolnir.system.paths import find, matches, read_bytes
from mjolnir.worker.checkout.git import Git
from mjolnir.worker.checkout.records import BASIS

_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_LFS_OBJECTS = "lfs/objects/??/??/*"
_NAMING_OBJECTS = (
    *("MERGE_HEAD", "MERGE_AUTOSTASH", "AUTO_MERGE", "CHERRY_PICK_HEAD", "REVERT_HEAD"),
    *("REBASE_HEAD", "ORIG_HEAD", "BISECT_START", "BISECT_EXPECTED_REV", "BISECT_HEAD"),
    *("rebase-merge/*", "rebase-apply/*", "sequencer/*"),
)
_STATE = (
    *_NAMING_OBJECTS,
    *("MERGE_MSG", "MERGE_MODE", "SQUASH_MSG", "BISECT_LOG", "BISECT_TERMS", "BISECT_NAMES"),
    "info/exclude",
)

_STRATEGY = rb"(ort|recursive|resolve|octopus|ours|subtree)"
_STEP = re.compile(
    rb"\s*(#.*|(p|pick|revert|r|reword|e|edit|s|squash|f|fixup|b|break|d|drop|noop"
    rb"|l|label|t|reset|m|merge|u|update-ref)(\s.*)?)?"
)
# For each file that holds instructions, what a harmless line of it looks like.
_HARMLESS = {
    "rebase-merge/git-rebase-todo": _STEP,
    "sequencer/todo": _STEP,
    "rebase-merge/strategy": re.compile(_STRATEGY),
    "rebase-apply/strategy": re.compile(_STRATEGY),
    "rebase-merge/gpg_sign_opt": re.compile(rb"-S[\w@.]*"),
    "rebase-apply/apply-opt": re.compile(rb"( '(-[Cp]\d+|--whitespace=[\w-]+|--ignore-[\w-]+)')*"),
    "sequencer/opts": re.compile(
        rb"\[options\]|\s*(strategy = " + _STRATEGY + rb"|(?!strategy =)[a-z-]+ = [\w=-]+)"
    ),
    "BISECT_NAMES": re.compile(rb"( '[\w./-]+')*"),
}


def is_unfinished(git: Git) -> bool:
    return any(os.path.exists(git.file(name)) for name in _UNFINISHED)


def operation_files(directory: str) -> list[str]:
    """Those in a Git directory that describe an unfinished operation, if there is one."""
    if not any(os.path.exists(os.path.join(directory, name)) for name in _UNFINISHED):
        return []
    return list(filter(is_of_operation, carried_files(directory, with_lfs=False)))


def is_of_operation(path: str) -> bool:
    return is_carried(path) and not path.startswith(("BISECT_", "info/", "lfs/"))


def is_carried(path: str) -> bool:
    # Where a file system folds case, another spelling would slip past `disarmed`.
    plain = path.isascii() and ("/" not in path or path.islower())
    return plain and any(matches(path, pattern) for pattern in (*_STATE, _LFS_OBJECTS))


def carried_files(directory: str, with_lfs: bool) -> list[str]:
    """What to carry from a Git directory. Of Git LFS's objects, that is the session's own."""
    basis = os.path.join(directory, BASIS)
    began = os.stat(basis).st_mtime_ns if os.path.exists(basis) else 0
    found = find(directory, _STATE) + [
        path
        for path in find(directory, [_LFS_OBJECTS] if with_lfs else [])
        if os.lstat(os.path.join(directory, path)).st_ctime_ns >= began
    ]
    regular = (path for path in found if not os.path.islink(os.path.join(directory, path)))
    return list(filter(is_carried, regular))


def named_objects(git: Git, directory: str) -> list[str]:
    """The objects that an unfinished operation refers to, which no ref need reach."""
    names: set[bytes] = set()
    for path in find(directory, _NAMING_OBJECTS):
        names.update(re.findall(rb"\b[0-9a-f]{4,64}\b", read_bytes(os.path.join(directory, path))))
    return git.present(name.decode() for name in names) if names else []


def disarmed(path: str, content: Iterable[bytes], notices: list[str]) -> Iterable[bytes]:
    harmless = _HARMLESS.get(path)
    if harmless is None:
        return content
    lines = b"".join(content).removesuffix(b"\n").split(b"\n")
    kept = [line for line in lines if harmless.fullmatch(line)]
    if kept != lines:
        notices.append(f"Lines of .git/{path} that could run a program were left out.")
    if not kept and path.endswith("/strategy"):
        kept = [b"recursive"]
    return [line + b"\n" for line in kept]
