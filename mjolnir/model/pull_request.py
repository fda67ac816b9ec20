"""A session's pull request, as Mjolnir follows it."""

from typing import Literal

from attrs import frozen

PullRequestState = Literal[
    "pushing", "checking", "fixing", "waiting", "ready", "merged", "closed", "failed", "cancelled"
]
PULL_ENDINGS = ("merged", "closed", "failed", "cancelled")


@frozen
class PushedWork:
    """A session's work, up to its commit `work` and its record `ordinal`, is on the forge.

    The branch then held `head`. The forge may show the one that it `replaced` for a little longer.
    """

    work: str
    ordinal: int
    head: str
    replaced: str | None


@frozen
class PullRequest:
    id: str
    session_id: str
    # The repository on the forge, and the one that the session was cloned from.
    repository_url: str
    repository: str
    remote: str
    branch: str
    base: str
    merge: bool
    squash: bool
    max_rounds: int
    created_at_ms: int
    # As in `acme/web#12`.
    closes: str | None = None
    # What the person gave in place of what is drawn from the work.
    title: str | None = None
    body: str | None = None
    # The title and the body as they were last sent. One that differs on the forge was edited there.
    sent: tuple[str, ...] = ()
    state: PullRequestState = "pushing"
    reason: str | None = None
    # Its session could not do its part, so nothing is sent or merged until the person asks again.
    is_held: bool = False
    # Why it cannot be looked at just now.
    outage: str | None = None
    number: int | None = None
    url: str | None = None
    pushed: PushedWork | None = None
    rounds: int = 0
    # The keys of all that the agent has been told of.
    told: tuple[str, ...] = ()
    # This round's prompt. It is stored before it is sent, so that a crash repeats the same one.
    request: str | None = None
    # The forge's branches to merge into the session before that.
    to_merge: tuple[str, ...] = ()
    merge_commit: str | None = None
    ended_at_ms: int | None = None
    # It rises with each change.
    revision: int = 0

    @property
    def has_ended(self) -> bool:
        return self.state in PULL_ENDINGS
