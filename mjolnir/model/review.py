"""A review of a session's committed work. Pure."""

import hashlib
from typing import Literal

from attrs import evolve, frozen

from mjolnir.model.options import ModelSelection

ReviewerState = Literal["pending", "running", "done", "findings", "failed"]
VerdictKind = Literal["clean", "findings", "failed"]


@frozen
class ReviewedChange:
    """What is under review in one repository. `base` is a commit, or the empty tree."""

    repository: str
    path: str
    base: str
    head: str


@frozen
class ReviewerProgress:
    """One reviewer's part."""

    choice: ModelSelection
    profile_id: str
    state: ReviewerState = "pending"
    child_id: str | None = None
    # The parent's, when the child was started. A suspend or a move ends it.
    epoch: int | None = None
    findings: tuple[str, ...] = ()
    failure: str | None = None

    @property
    def label(self) -> str:
        return ":".join(filter(None, (self.choice.model, self.choice.effort)))

    @property
    def is_open(self) -> bool:
        return self.state in ("pending", "running")

    def failed(self, why: str) -> "ReviewerProgress":
        return evolve(self, state="failed", failure=why)

    def answered(self, findings: tuple[str, ...]) -> "ReviewerProgress":
        return evolve(self, state="findings" if findings else "done", findings=findings)


@frozen
class ReviewVerdict:
    kind: VerdictKind
    text: str


@frozen
class Review:
    id: str
    session_id: str
    changes: tuple[ReviewedChange, ...]
    # One for each reviewer. The name is stored.
    seats: tuple[ReviewerProgress, ...]
    note: str | None = None
    verdict: ReviewVerdict | None = None
    # The agent's reason for setting each finding aside, in their order.
    overrides: tuple[str, ...] = ()

    @property
    def findings(self) -> list[tuple[ReviewerProgress, str]]:
        return [(reviewer, finding) for reviewer in self.seats for finding in reviewer.findings]

    def with_reviewer(self, index: int, reviewer: ReviewerProgress) -> "Review":
        return evolve(self, seats=(*self.seats[:index], reviewer, *self.seats[index + 1 :]))

    def next_child_id(self, index: int) -> str:
        seed = f"{self.id}:{index}:{self.seats[index].child_id}"
        return hashlib.sha256(seed.encode()).hexdigest()[:32]
