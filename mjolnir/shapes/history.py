"""A session's turns, and going back to before one of them."""

from typing import Literal

from attrs import field, frozen

from mjolnir.model.errors import Invalid
from mjolnir.model.history import Recall
from mjolnir.model.turns import WaitOutcome
from mjolnir.shapes import validators


@frozen
class LoggedTurn:
    """`prompt` is its first 500 characters, and `files` the first 100 that the turn changed.

    `file_count` is null if the changes were not recorded, and `cost_usd` if nothing is priced.
    `position` is where the turn starts in the transcript.
    """

    turn_id: int
    position: int
    started_at_ms: int
    completed_at_ms: int
    prompt: str
    outcome: WaitOutcome
    files: tuple[str, ...]
    file_count: int | None
    cost_usd: float | None
    can_rewind: bool
    abandoned: bool


@frozen
class TurnLog:
    turns: tuple[LoggedTurn, ...]
    next_after_seq: int
    can_undo: bool


@frozen
class RewindRequest:
    before_turn_id: int | None = field(default=None, validator=validators.not_negative)
    undo: bool = False

    def __attrs_post_init__(self) -> None:
        if self.undo == (self.before_turn_id is not None):
            raise Invalid("a rewind takes either `before_turn_id` or `undo`")


@frozen
class Rewound:
    """`conversation` says how the agent got the earlier turns back.

    It is `native` by the agent's own means, `home` if its home was put back, `summary` for a new
    conversation that is told of them, and `none` if there is nothing to remember.
    """

    conversation: Recall
    notices: tuple[str, ...]


@frozen
class BisectStep:
    turn_id: int
    is_after: bool
    outcome: Literal["passed", "failed", "timeout"]


@frozen
class Bisected:
    """`broken_before_turn` means a change between turns, such as an edit by hand.

    `output` is the check's, from where it broke or else from after the last turn.
    """

    outcome: Literal["broken_by_turn", "broken_before_turn", "passes", "never_passed"]
    turn_id: int | None
    output: str
    steps: tuple[BisectStep, ...]
