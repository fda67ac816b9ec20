"""Finding the files whose paths match what a person has typed so far."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import islice

from mjolnir.worker.checkout.git import Git, GitError

MOST_MATCHES = 50
_MOST_WALKED = 100_000


def best_matches(directory: str, text: str) -> list[str]:
    """Paths below the directory, best first. Those that Git ignores are left out."""
    wanted = text.casefold()
    ranks = {path: _rank(path.casefold(), wanted) for path in _paths(directory)}
    ranked = sorted((rank, len(path), path) for path, rank in ranks.items() if rank is not None)
    present = (path for *_, path in ranked if os.path.lexists(os.path.join(directory, path)))
    return list(islice(present, MOST_MATCHES))


def _rank(path: str, wanted: str) -> int | None:
    """The start of its name or path is best. At the least, it has the same letters in order."""
    name, letters = path.rpartition("/")[2], iter(path)
    if name.startswith(wanted) or path.startswith(wanted):
        return 0
    if wanted in path:
        return 1 if wanted in name else 2
    return 3 if all(letter in letters for letter in wanted) else None


def _paths(directory: str) -> list[str]:
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    try:
        return [path.rstrip("/") for path in Git(directory).records(*listing)]
    except GitError:
        return list(islice(_walk(directory), _MOST_WALKED))


def _walk(directory: str) -> Iterator[str]:
    """For a directory that is in no repository."""
    for parent, inner, names in os.walk(directory):
        inner[:] = [name for name in inner if name != ".git"]
        yield from (os.path.relpath(os.path.join(parent, name), directory) for name in names)
