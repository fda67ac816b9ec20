"""A session's lifecycle as one table.

The machine only decides. The runner commits each decision before it acts on it, so the stored
phase is the machine's state, and a restart needs nothing else to carry on.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import Protocol

from attrs import frozen
from automat import TypeMachineBuilder

from mjolnir.model.session import Phase


class Effect(Enum):
    BEGIN = auto()  # Run the operation, after cancelling any that is under way.
    JOIN = auto()  # The same operation is under way already.
    NOTHING = auto()
    REFUSE = auto()


@frozen
class Decision:
    phase: Phase
    effect: Effect = Effect.NOTHING
    reason: str = ""


class Lifecycle(Protocol):
    # What a person asks for.

    def destroy(self) -> Decision: ...

    # Where an operation, finished or undone, has left the session.

    def came_up(self) -> Decision: ...

    def broke(self) -> Decision: ...

    def vanished(self) -> Decision: ...


Input = Callable[[Lifecycle], Decision]

_builder = TypeMachineBuilder(Lifecycle, object)
_STATES = {phase: _builder.state(phase.value) for phase in Phase}
_listed: set[tuple[Phase, Input]] = set()


def _upon(
    given: Input, phases: list[Phase], to: Phase | None, effect: Effect, reason: str = ""
) -> None:
    """One row of the table. It leaves alone any phase that an earlier row has dealt with."""
    for phase in phases:
        if (phase, given) not in _listed:
            _listed.add((phase, given))
            decision = Decision(to or phase, effect, reason)
            _STATES[phase].upon(given).to(_STATES[decision.phase]).returns(decision)


_ANY = list(Phase)

_upon(Lifecycle.destroy, [Phase.DESTROYING], None, Effect.JOIN)
_upon(Lifecycle.destroy, [Phase.DESTROYED], None, Effect.NOTHING)
_upon(Lifecycle.destroy, _ANY, Phase.DESTROYING, Effect.BEGIN)

_upon(Lifecycle.came_up, [Phase.CREATING], Phase.RUNNING, Effect.NOTHING)
_upon(Lifecycle.broke, [Phase.CREATING], Phase.LAUNCH_FAILED, Effect.NOTHING)
_upon(Lifecycle.broke, [Phase.DESTROYING], Phase.FAILED, Effect.NOTHING)
_upon(Lifecycle.vanished, [Phase.DESTROYING], Phase.DESTROYED, Effect.NOTHING)

# An operation that was overtaken reports late, and changes nothing.
for _report in (Lifecycle.came_up, Lifecycle.broke, Lifecycle.vanished):
    _upon(_report, _ANY, None, Effect.NOTHING)

_Machine = _builder.build()


def decide(phase: Phase, given: Input) -> Decision:
    machine = _Machine(object(), _STATES[phase])
    decision: Decision = getattr(machine, given.__name__)()
    return decision
