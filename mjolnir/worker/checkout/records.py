"""What we note inside a repository that we made, and how a checkout comes into being."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable, Iterable

from mjolnir.protocol.frames import WireError
from mjolnir.system.directories import publish, scratch
from mjolnir.system.paths import append, read_bytes
from mjolnir.worker.checkout.git import OBJECT_ID, Git, joined
from mjolnir.worker.checkout.layout import Prepared

BASIS = "mjolnir/basis-1"
_RECEIPT = ".git/mjolnir/receipt-1"


def write_basis(git: Git, objects: Iterable[str]) -> None:
    """Note the history that a repository began with. Anything beyond it is the session's."""
    path = git.file(BASIS)
    began = os.stat(path).st_mtime_ns if os.path.exists(path) else None
    append(path, joined(sorted(set(filter(OBJECT_ID.fullmatch, objects))), "\n"))
    if began:
        # Its time tells which of Git LFS's objects are the session's.
        os.utime(path, ns=(began, began))


def read_basis(git: Git) -> list[str]:
    noted = read_bytes(git.file(BASIS)).decode(errors="replace").split()
    return git.present(filter(OBJECT_ID.fullmatch, noted))


def make_once(
    root: str, primary: str, recipe: object, build: Callable[[str], Prepared]
) -> tuple[Prepared, bool]:
    """Build a checkout beside `root` and rename it into place, with a receipt inside.

    An earlier attempt with the same recipe may have got there first. Then its result is the
    answer, and the second value is False.
    """
    digest = hashlib.sha256(json.dumps(recipe, sort_keys=True).encode()).hexdigest()
    receipt = os.path.join(primary, f"{_RECEIPT}-{digest}.json")
    if not (os.path.isdir(root) and os.listdir(root)):
        with scratch(root, 0o777) as staged:
            result = build(staged)
            append(os.path.join(staged, receipt), json.dumps(result).encode())
            if publish(staged, root):
                return result, True
    try:
        return json.loads(read_bytes(os.path.join(root, receipt))), False
    except ValueError:
        raise WireError("refused", f"{root} already holds other files, which may be work") from None


def new_root(root: str) -> str:
    if not os.path.isabs(root):
        raise WireError("invalid", f"the root {root!r} is not an absolute path")
    parent, name = os.path.split(os.path.normpath(root))
    return os.path.join(os.path.realpath(parent), name)
