"""Mending copied links, which from a clone would lead to nothing or to the person's own files."""

from __future__ import annotations

import os
from collections.abc import Iterable

from mjolnir.system.paths import Tree, is_work_path, read_chunks
from mjolnir.system.search_paths import is_under


def fill_stray_links(source: str, clone: str, copied: Iterable[str], within: str) -> list[str]:
    """Replace each with the file that it leads to in the source, if that lies `within`.

    Gives those that stay stray. A link that works inside the clone is left as it is.
    """
    left = []
    for path in [path for path in copied if _is_stray(os.path.join(clone, path), clone)]:
        original = os.path.realpath(os.path.join(source, path))
        below = os.path.relpath(original, os.path.realpath(within))
        if os.path.isfile(original) and is_work_path(below):
            os.unlink(os.path.join(clone, path))
            Tree(clone).write(path, read_chunks(original), os.stat(original).st_mode)
        else:
            left.append(path)
    return left


def _is_stray(path: str, clone: str) -> bool:
    return os.path.islink(path) and not (os.path.exists(path) and is_under(path, clone))
