"""`Step`, `Stage` and `Chain`: the parts of a lifecycle operation."""

from collections.abc import Awaitable, Callable, Sequence

from attrs import frozen

from mjolnir.model.errors import Failed
from mjolnir.model.session import Operation
from mjolnir.protocol import Json
from mjolnir.sessions.lifecycle.machine import Input, Lifecycle
from mjolnir.sessions.session import Session

# What an action returns is stored, and added to the parameters that later steps see.
Action = Callable[[Session, Operation], Awaitable[Json | None]]


@frozen
class Step:
    """After a crash the runner repeats the step that it had begun, so both actions allow that.

    `undo` also runs when `do` got only part of the way. The name is stored.
    """

    name: str
    # None for a step that often has nothing to do, and leaves what was last reported.
    progress: str | None
    do: Action
    undo: Action | None = None
    # Waking an agent is not worth doing for a session that is being put away or destroyed.
    undo_if_overtaken: bool = True
    # For a last step that must not be left half done. Once it has begun, it decides the outcome.
    cancellable: bool = True


@frozen
class Stage:
    """Steps that are undone together. An earlier stage is never undone."""

    steps: Sequence[Step]
    # Where undoing this stage leaves the session.
    undone: Input
    # The reason that events give when a step fails.
    fault: str = "lifecycle_failed"
    # Whether a refusal is only its caller's business, so that the session shows no error.
    may_refuse: bool = False


@frozen
class Chain:
    stages: Sequence[Stage]
    # Where success leaves the session.
    done: Input

    @classmethod
    def side_operation(cls, steps: Sequence[Step], fault: str = "command_failed") -> "Chain":
        """It leaves the session as it was, and a crash undoes it, since its caller has gone."""
        return cls([Stage(steps, Lifecycle.stayed, fault)], Lifecycle.stayed)

    def or_failing(self, operation: Operation) -> "Chain":
        """Itself, unless the operation is at a step that it does not have."""
        if operation.step in (None, *(step.name for step in self.steps_from(None))):
            return self
        failing = Chain.unknown(operation)
        return Chain.side_operation(failing.steps_from(None)) if self.is_side_operation else failing

    @classmethod
    def unknown(cls, operation: Operation) -> "Chain":
        """For what another version began. It fails, and touches nothing of the session's."""

        async def fail(session: Session, operation: Operation) -> None:
            where = f" at the step {operation.step!r}" if operation.step else ""
            raise Failed(f"this version of Mjolnir cannot finish its {operation.kind}{where}")

        step = Step(operation.step or "", "Giving up", fail)
        return cls([Stage([step], Lifecycle.broke)], Lifecycle.broke)

    @property
    def is_side_operation(self) -> bool:
        return self.done is Lifecycle.stayed

    def steps_from(self, name: str | None) -> Sequence[Step]:
        steps = [step for stage in self.stages for step in stage.steps]
        return steps if name is None else steps[_index(steps, name) :]

    def stage_of(self, name: str | None) -> Stage:
        holding = (each for each in self.stages if any(step.name == name for step in each.steps))
        return next(holding, self.stages[0])

    def steps_back_from(self, name: str | None) -> Sequence[Step]:
        steps = self.stage_of(name).steps
        return [] if name is None else steps[_index(steps, name) :: -1]


def _index(steps: Sequence[Step], name: str) -> int:
    return [step.name for step in steps].index(name)
