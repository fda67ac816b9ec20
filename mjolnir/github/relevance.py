"""Whether something on GitHub concerns a session, and how its agent is told. Pure."""

import json
import re
from collections.abc import Iterator
from typing import Literal

from attrs import frozen

from mjolnir.github.repositories import GitHubRepository
from mjolnir.model.transcript import Item
from mjolnir.model.wiki import clipped, storable

Kind = Literal["issue", "pull request", "comment", "review comment"]

_SHARED_BRANCHES = ("main", "master", "trunk", "develop")
_SHORTEST_COMMIT = 7
_QUOTED_CHARACTERS = 4000
_NAME = re.compile(r"[\w./@+-]{1,400}")
_CREATING = re.compile(
    r"\b(?:pr|issue)\s+(?:create|new)\b|create_(?:pull_request|issue)\b|\bissue_write\b"
)
_ITEM_URL = re.compile(r"https://[^\s/]+/([\w-]+)/([\w.-]+)/(?:issues|pull)/(\d{1,12})\b")


@frozen
class News:
    """An issue or pull request that was opened, or a comment on the one with this `number`."""

    kind: Kind
    # Rises with each new one of its listing.
    serial: int
    number: int
    published_at: float
    author: str
    url: str
    text: str
    # The branch and the commit that a pull request proposes.
    head: str = ""

    @property
    def is_comment(self) -> bool:
        return self.kind in ("comment", "review comment")


@frozen
class SessionReferences:
    branch: str | None = None
    commits: tuple[str, ...] = ()
    files: tuple[str, ...] = ()


def opened_by(call: Item) -> Iterator[tuple[GitHubRepository, int]]:
    """The items whose URLs were printed by a tool call that opens one."""
    asked = f"{call.body.get('title')} {call.body.get('rawInput')}"
    if call.body.get("status") == "completed" and _CREATING.search(asked):
        for found in _ITEM_URL.finditer(f"{call.text} {call.body.get('rawOutput')}"):
            if found[0] not in asked:
                yield GitHubRepository(found[1].lower(), found[2].lower()), int(found[3])


def mentioned(news: News, references: SessionReferences) -> str | None:
    """What it names of the session's work. It completes "it names"."""
    names = set(_names(f"{news.head} {news.text}"))
    if references.branch in names and references.branch not in _SHARED_BRANCHES:
        return f"your branch {_quoted(str(references.branch))}"
    for commit in references.commits:
        if any(commit[:length] in names for length in range(_SHORTEST_COMMIT, len(commit) + 1)):
            return f"your commit {commit[:12]}"
    for path in references.files:
        # A file called `build` is not meant by every use of the word.
        if path in names and not path.isalpha():
            return f"{_quoted(path)}, which you changed"
    return None


def telling(repository: GitHubRepository, news: News, reason: str) -> str:
    """All that a stranger wrote is quoted, so that none of it can pass for our own words."""
    where = f"{'on ' * news.is_comment}{repository}#{news.number}"
    lines = storable(clipped(news.text, _QUOTED_CHARACTERS)).splitlines()
    heading = f"New {news.kind} {where} by {_quoted(news.author)}, at {_quoted(news.url)}."
    return f"{heading} {reason}.\n" + "\n".join(f"> {line}" for line in lines)


def _names(text: str) -> Iterator[str]:
    """Each word, and each ending of one with slashes, as a link to a file or a commit has."""
    for word in _NAME.findall(text):
        parts = word.rstrip("./").split("/")[-20:]
        yield from ("/".join(parts[first:]) for first in range(len(parts)))


def _quoted(text: str) -> str:
    return json.dumps(text[:300])
