"""What an operation is made of."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol

from attrs import frozen

from mjolnir.model.session import Operation
from mjolnir.sessions.lifecycle.machine import Input
from mjolnir.sessions.session import Session

Action = Callable[[Session, Operation], Awaitable[None]]


@frozen
class Step:
    """After a crash the runner repeats the step that it had begun, so both actions allow that.

    `undo` also runs when `do` got only part of the way. The name is stored.
    """

    name: str
    progress: str
    do: Action
    undo: Action | None = None


@frozen
class Stage:
    """Steps that are undone together. An earlier stage is never undone."""

    steps: Sequence[Step]
    # Where undoing this stage leaves the session.
    undone: Input
    # The reason in the `session_fault` event when a step fails.
    fault: str = "lifecycle_failed"


class Chain(Protocol):
    @property
    def stages(self) -> Sequence[Stage]: ...

    @property
    def done(self) -> Input:
        """Where success leaves the session."""
