"""Names that Git tells apart and a Mac's disk does not, such as `readme` and `README`."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Iterable

from mjolnir.protocol.frames import WireError
from mjolnir.system.paths import named


def twins_in(work_tree: str, paths: Iterable[str]) -> list[list[str]]:
    """Each group of these paths that names one file there. On most of Linux there is none."""
    if not os.path.lexists(os.path.join(work_tree, ".GIT")):
        return []
    groups: dict[str, list[str]] = {}
    for path in sorted(set(paths)):
        groups.setdefault(unicodedata.normalize("NFD", path).casefold(), []).append(path)
    return [group for group in groups.values() if len(group) > 1]


def cannot_hold(twins: Iterable[str]) -> WireError:
    why = "this disk ignores the case of names, so it cannot hold both"
    return WireError("refused", f"{why} {named(twins)}; rename one in the session")
