"""Which sessions a typed name stands for, and which belong to a directory."""

import os
from collections.abc import Sequence

from mjolnir.client.shapes import SessionView


def named(sessions: Sequence[SessionView], name: str) -> list[SessionView]:
    """Those whose id starts with the name, or whose whole title it is."""
    wanted = _folded(name)
    return [
        each for each in sessions if each.id.startswith(wanted) or _folded(each.title) == wanted
    ]


def titled(sessions: Sequence[SessionView], words: str) -> list[SessionView]:
    """Those whose title holds the words. A title may be pasted as a table cut it short."""
    wanted = _folded(words.removesuffix("…"))
    return [each for each in sessions if wanted and wanted in _folded(each.title)]


def belonging_to(sessions: Sequence[SessionView], directory: str) -> list[SessionView]:
    """Those started from the directory's repository, or working in it. Outside Git, all are."""
    top = _top_level(directory)
    found = [
        each
        for each in sessions
        for place in {each.project_directory, each.directory}
        if place and (_top_level(place) == top if top else place == directory)
    ]
    return list({each.id: each for each in found or (() if top else sessions)}.values())


def _top_level(directory: str) -> str | None:
    while not os.path.exists(os.path.join(directory, ".git")):
        directory, name = os.path.split(directory)
        if not name:
            return None
    return os.path.realpath(directory)


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())
