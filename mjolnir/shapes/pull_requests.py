"""Sessions' pull requests."""

from attrs import field, frozen

from mjolnir.model.errors import Invalid
from mjolnir.model.pull_request import PullRequestState
from mjolnir.shapes import validators

_MOST_ROUNDS = 20
_LONGEST_TITLE = 250
_LONGEST_BODY = 60_000


@frozen
class PullRequestWanted:
    """What is left out stays as it is, if the session has a pull request already.

    `title` and `body` are by default drawn from the work, `branch` is the session's own, and `base`
    is the one that it began on. `rounds` is how often it may go back to the agent, by default 3.
    With `merge`, it is merged once its last commit is green and approved.
    """

    title: str | None = None
    body: str | None = None
    branch: str | None = field(default=None, validator=validators.name)
    base: str | None = field(default=None, validator=validators.name)
    merge: bool | None = None
    squash: bool | None = None
    rounds: int | None = field(default=None, validator=validators.not_negative)

    def __attrs_post_init__(self) -> None:
        if (self.rounds or 0) > _MOST_ROUNDS:
            raise Invalid(f"`rounds` can be at most {_MOST_ROUNDS}")
        title = self.title
        if title is not None and (not 0 < len(title.strip()) <= _LONGEST_TITLE or "\n" in title):
            raise Invalid(f"`title` must be one line of up to {_LONGEST_TITLE} characters")
        if len(self.body or "") > _LONGEST_BODY or "\0" in f"{title}{self.body}":
            raise Invalid(
                f"`body` cannot pass {_LONGEST_BODY:,} characters, and no text holds a NUL"
            )


@frozen
class PullRequestView:
    """It is `ready` when it is green, and `waiting` when something else needs a person.

    `reason` says more, and `outage` says why it cannot be looked at just now. One that `failed` was
    never opened, and one that was `cancelled` is no longer followed. `commit` was last pushed.
    """

    pull_request_id: str
    session_id: str
    repository_url: str
    branch: str
    base: str
    state: PullRequestState
    merge: bool
    rounds: int
    max_rounds: int
    created_at_ms: int
    number: int | None = None
    url: str | None = None
    reason: str | None = None
    outage: str | None = None
    commit: str | None = None
    merge_commit: str | None = None
    ended_at_ms: int | None = None


@frozen
class PullRequestList:
    """The oldest is first. `revision` changes whenever one of them does."""

    pull_requests: tuple[PullRequestView, ...]
    revision: int


@frozen
class PullRequestsQuery:
    session_id: str | None = None
    after_revision: int | None = None
