"""Which GitHub repositories a URL or a session stands for. Pure."""

import re
from collections.abc import Iterable

from attrs import frozen

from mjolnir.model.errors import Invalid
from mjolnir.model.snapshot import Snapshot

_OWNER = r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}"
_FULL_NAME = rf"({_OWNER})/(?!\.+(?:/|\Z))([A-Za-z0-9._-]{{1,100}}?)(?:\.git)?/?"


@frozen(order=True)
class GitHubRepository:
    """In lower case, since GitHub ignores case."""

    owner: str
    name: str

    @classmethod
    def named(cls, text: str) -> "GitHubRepository":
        if (found := re.fullmatch(_FULL_NAME, text.strip())) is None:
            raise Invalid(f"a repository is OWNER/NAME, not {text[:80]!r}")
        return cls(found[1].lower(), found[2].lower())

    def __str__(self) -> str:
        return f"{self.owner}/{self.name}"


def owner_named(text: str) -> str:
    if not re.fullmatch(_OWNER, text.strip()):
        raise Invalid(f"{text[:80]!r} is not the name of a GitHub user or organisation")
    return text.strip().lower()


def repository_at(url: str | None, host: str) -> GitHubRepository | None:
    name = re.escape(host.partition(":")[0])
    forms = rf"https://(?:www\.)?{re.escape(host)}/|ssh://\w+@{name}(?::\d+)?/|\w+@{name}:"
    found = re.fullmatch(f"(?:{forms}){_FULL_NAME}", url or "", re.IGNORECASE | re.ASCII)
    return found and GitHubRepository(found[1].lower(), found[2].lower())


def checked_out(session: Snapshot, host: str) -> dict[GitHubRepository, str]:
    """Each with its id in the checkout, the primary one first.

    They come from the daemon's own record, so an agent cannot add one by adding a remote.
    """
    checkout = session.environment and session.environment.checkout
    listed = sorted(checkout["repositories"] if checkout else (), key=lambda r: not r["primary"])
    found = ((repository_at(each["origin"] or each["source"], host), each["id"]) for each in listed)
    return {repository: name for repository, name in found if repository}


def of_one_owner(repositories: Iterable[GitHubRepository]) -> list[GitHubRepository]:
    """Those of the first one's owner, since a token is of one installation."""
    listed = list(repositories)
    return [each for each in listed if each.owner == listed[0].owner]
