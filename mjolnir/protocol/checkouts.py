"""The names, limits and request fields that the daemon shares with the jobs on a checkout."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypedDict

MAX_PROJECT_FILE_BYTES = 2**16
ORIGIN = "remote.origin.url"
USUAL_DEFAULTS = ("main", "master")
# Followed by a tree's id, so that rewording or squashing commits keeps their review.
REVIEWED = "refs/mj/reviewed/"
# The commit of the base branch that was last brought into a checkout.
SYNCED = "refs/mj/synced"
MAX_DIRECTORY_BYTES = 128 * 2**20


class GitLogin(TypedDict):
    url: str
    token: str
    exclusive: bool  # In place of the user's own helpers. Otherwise it is tried after them.


class IgnoredRules(TypedDict, total=False):
    exclude: list[str]  # Paths or globs, from the top of the primary repository.
    whole: bool  # The checkout is about to go, so refuse rather than leave out anything else.


def config_text(settings: Iterable[tuple[str, str]]) -> str:
    text, last = "", None
    for key, value in settings:
        section, *subsection, name = key.split(".")
        header = f"{section} {_quoted('.'.join(subsection))}" if subsection else section
        text += f"[{header}]\n" * (header != last) + f"\t{name} = {_quoted(value)}\n"
        last = header
    return text


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
