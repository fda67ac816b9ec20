"""Making a copied virtualenv or `node_modules` lead to the checkout, and not to its source."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from mjolnir.system.paths import find, parents
from mjolnir.system.search_paths import is_under

_HOLDS_PATHS = re.compile(
    r"(^|/)(\.?bin/[^/]+|pyvenv\.cfg|direct_url\.json|_[^/]*editable[^/]*\.py"
    r"|[^/]+\.(pth|egg-link))$"
)
_LARGEST_SCRIPT = 2**20


def relocate(source: str, clone: str, patterns: Sequence[str]) -> None:
    """Rewrite the links and scripts among the copied files. Doing it again changes nothing."""
    # The clone comes first, since it may lie inside the source.
    spellings = (re.escape(os.fsencode(each)) for each in (clone, source))
    either = re.compile(rb"(?:%s)(?![\w.-])" % b"|".join(spellings))

    def moved(text: bytes) -> bytes:
        return either.sub(lambda _: os.fsencode(clone), text)

    for name in _installed(clone, patterns):
        path = os.path.join(clone, name)
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            target = os.readlink(os.fsencode(path))
            if moved(target) != target and is_under(os.path.dirname(path), clone):
                os.symlink(moved(target), _draft(path))
                os.replace(f"{path}.new", path)
        elif _HOLDS_PATHS.search(name) and status.st_size <= _LARGEST_SCRIPT:
            text = Path(path).read_bytes()
            if b"\0" not in text and moved(text) != text and is_under(path, clone):
                Path(_draft(path)).write_bytes(moved(text))
                os.chmod(f"{path}.new", status.st_mode)
                os.replace(f"{path}.new", path)


def _draft(path: str) -> str:
    with suppress(FileNotFoundError):
        os.unlink(f"{path}.new")
    return f"{path}.new"


def _installed(clone: str, patterns: Sequence[str]) -> Iterator[str]:
    """The copied files that a package manager made."""
    normal = [os.path.normpath(each) for each in patterns]
    names = find(clone, [*normal, *(f"{each}/**" for each in normal)])
    marks = (re.fullmatch(r"(.*)/(pyvenv\.cfg|conda-meta/history)", name) for name in names)
    environments = {found[1] for found in marks if found}
    for name in names:
        if "node_modules" in name.split("/") or not environments.isdisjoint(parents(name)):
            yield name
