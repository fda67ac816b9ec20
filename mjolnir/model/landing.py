"""A change on its way to its base branch, and the words that go with it. Pure."""

from collections.abc import Sequence
from typing import Literal

from attrs import frozen

LandingState = Literal[
    "queued", "checking", "fixing", "waiting", "pushing", "landed", "failed", "cancelled"
]
ENDED_STATES = ("landed", "failed", "cancelled")

_SUBJECT_LENGTH = 72
_BODY_LENGTH = 1500


@frozen
class Landed:
    """A session's work, up to its commit `work` and its record `ordinal`, is on a branch."""

    branch: str
    commit: str
    work: str
    ordinal: int
    at_ms: int


@frozen
class MergeConflict:
    """`with` is another session's id, or the name of the base branch."""

    with_: str
    paths: tuple[str, ...]


@frozen
class Landing:
    """A place in the queue of one repository's branch. It is kept once it has ended."""

    id: str
    session_id: str
    repository: str
    machine_id: str | None
    branch: str
    # These were fixed when it was queued, so nothing that the change does can alter them.
    check_command: str
    setup_command: str | None
    timeout_secs: int
    squash: bool
    push: bool
    max_rounds: int
    profile_id: str
    model: str
    created_at_ms: int
    state: LandingState = "queued"
    # How many times it has gone back to the agent.
    rounds: int = 0
    # Why it waits, went back or was kept out, and the end of what the check printed.
    reason: str | None = None
    output: str | None = None
    # Stored before the branch is moved, so that after a crash the branch can be asked.
    candidate: Landed | None = None
    ended_at_ms: int | None = None
    # It rises with each change.
    revision: int = 0

    @property
    def has_ended(self) -> bool:
        return self.state in ENDED_STATES


def commit_message(task: str, reply: str | None) -> str:
    """What was asked for, and the agent's account of it without the question that may end that."""
    subject = " ".join(task.strip().partition("\n")[0].split()).rstrip(".")
    if len(subject) > _SUBJECT_LENGTH:
        subject = subject[: _SUBJECT_LENGTH - 1].rsplit(" ", 1)[0] + "…"
    paragraphs = (reply or "").strip().split("\n\n")
    while paragraphs and paragraphs[-1].endswith("?"):
        paragraphs.pop()
    body = "\n\n".join(paragraphs)
    if len(body) > _BODY_LENGTH:
        body = body[:_BODY_LENGTH].rpartition("\n")[0] or body[:_BODY_LENGTH]
    text = "\n\n".join(filter(None, [subject[:1].upper() + subject[1:] or "Update", body.strip()]))
    return text.replace("\0", "")


def conflict_prompt(branch: str, paths: Sequence[str]) -> str:
    listed = "\n".join(f"- {path}" for path in paths[:100])
    return (
        f"The branch `{branch}` has been merged into your checkout, and it conflicts with your "
        f"work in these files, from the top of the repository:\n{listed}\n"
        "Each holds both versions between conflict markers. Edit them so that the intent of both "
        "sides is kept and no marker is left. No merge is in progress, and you need not commit."
    )


def fix_prompt(landing: Landing, conflicts: Sequence[str]) -> str:
    """The output is indented, so that none of it can pass for a part of the request."""
    if conflicts:
        return conflict_prompt(landing.branch, conflicts)
    output = "".join(f"    {line}\n" for line in (landing.output or "").splitlines())
    return (
        f"Your work could not land on `{landing.branch}`: {landing.reason}.\n\n{output}\n"
        "Your checkout is now up to date with that branch. The check runs in a fresh checkout of "
        f"your files, without those that Git ignores, and it is: {landing.check_command}\n"
        "Fix the cause, and do not weaken the check. The landing is tried again when you finish."
    )
