"""The interface of a forge, and what it says of pull requests and issues."""

from typing import Literal, Protocol

from attrs import frozen

# One that has `stopped` was cancelled or awaits a person, which no agent can put right.
CheckOutcome = Literal["running", "passed", "failed", "skipped", "stopped"]
ReviewVerdict = Literal["approved", "changes requested", "dismissed"]


@frozen
class ForgePull:
    """A pull request as the forge has it."""

    number: int
    url: str
    state: Literal["open", "merged", "closed"]
    title: str
    body: str
    base: str
    head: str
    is_draft: bool
    # Only a hint, since a forge works it out in its own time.
    may_conflict: bool
    merge_commit: str | None


@frozen
class ForgeCheck:
    name: str
    outcome: CheckOutcome
    summary: str = ""
    # What the forge needs to find its log, if it keeps one.
    job: str | None = None


@frozen
class Remark:
    """A comment or a review. `commit` is the one that was reviewed."""

    key: str
    author: str
    text: str
    place: str | None = None
    verdict: ReviewVerdict | None = None
    commit: str | None = None


@frozen
class ForgeIssue:
    number: int
    url: str
    title: str
    body: str
    is_open: bool


class Forge(Protocol):
    """One repository on a forge."""

    async def pulls_from(self, branch: str) -> list[ForgePull]:
        """Those that are open, and at least the latest that are not. None is from a fork."""

    async def open(self, branch: str, base: str, title: str, body: str) -> ForgePull: ...

    async def describe(self, number: int, title: str, body: str) -> None: ...

    async def pull(self, number: int) -> ForgePull: ...

    async def checks(self, pull: ForgePull) -> list[ForgeCheck]:
        """The latest run of each on its head commit."""

    async def log(self, pull: ForgePull, job: str) -> str: ...

    async def remarks(self, number: int) -> list[Remark]:
        """Everyone's. A person's verdicts are in the order in which they were given."""

    async def can_write(self, login: str) -> bool: ...

    async def merge(self, pull: ForgePull, squash: bool) -> None:
        """The forge refuses if the head commit is no longer the one that `pull` names."""

    async def issue(self, number: int) -> ForgeIssue: ...

    async def issues_labelled(self, label: str) -> list[ForgeIssue]:
        """The open ones."""

    async def labeller(self, number: int, label: str) -> str | None:
        """Who last put the label on an issue."""


def login_of(user: dict[str, str] | None) -> str:
    """A deleted account is null."""
    return str((user or {}).get("login", "ghost"))
