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
    QUEUE = auto()  # Run it after those that are under way.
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

    def suspend(self) -> Decision: ...

    def resume(self) -> Decision: ...

    def move(self) -> Decision: ...

    def restart(self) -> Decision: ...

    def rewind(self) -> Decision: ...

    def set_up(self) -> Decision:
        """Run the project's setup command again."""

    def destroy(self) -> Decision: ...

    def abandon(self) -> Decision:
        """Destroy it without waiting for its target. It overtakes a destroy that is waiting."""

    def rescue(self) -> Decision:
        """Its files are gone from its target."""

    def park(self) -> Decision:
        """Stop a helper's processes, and keep all that they need to start again."""

    def wake(self) -> Decision: ...

    def dismiss(self) -> Decision:
        """Stop a helper for good."""

    def side_operation(self) -> Decision:
        """Something that leaves the session where it is, such as a checkpoint or an export."""

    # Where an operation, finished or undone, has left the session.

    def came_up(self) -> Decision: ...

    def put_away(self) -> Decision: ...

    def broke(self) -> Decision: ...

    def vanished(self) -> Decision: ...

    def stayed(self) -> Decision: ...


Input = Callable[[Lifecycle], Decision]

_builder = TypeMachineBuilder(Lifecycle, object)
_STATES = {phase: _builder.state(phase.value) for phase in Phase}
_listed: set[tuple[Phase, Input]] = set()


def _upon(
    given: Input,
    phases: list[Phase],
    to: Phase | None = None,
    effect: Effect = Effect.NOTHING,
    reason: str = "",
) -> None:
    """One row of the table. It leaves alone any phase that an earlier row has dealt with."""
    for phase in phases:
        if (phase, given) not in _listed:
            _listed.add((phase, given))
            decision = Decision(to or phase, effect, reason.format(phase=phase.description))
            _STATES[phase].upon(given).to(_STATES[decision.phase]).returns(decision)


def _refuse(given: Input, phases: list[Phase], reason: str) -> None:
    _upon(given, phases, effect=Effect.REFUSE, reason=f"this session is {{phase}}{reason}")


_ANY = list(Phase)
_ARRIVING = [Phase.RESUMING, Phase.MOVING, Phase.RESTARTING]

_upon(Lifecycle.suspend, [Phase.SUSPENDING], effect=Effect.JOIN)
_refuse(Lifecycle.suspend, [Phase.DESTROYING, Phase.DESTROYED], "")
# Suspending a suspended session tries again any cleaning up that failed.
_upon(Lifecycle.suspend, _ANY, Phase.SUSPENDING, Effect.BEGIN)

_upon(Lifecycle.resume, [Phase.SUSPENDED], Phase.RESUMING, Effect.BEGIN)
_upon(Lifecycle.resume, [Phase.RESUMING], effect=Effect.JOIN)
_refuse(Lifecycle.resume, [Phase.RUNNING], "; suspend it first, or move it")
_refuse(Lifecycle.resume, [Phase.FAILED], "; suspend it first, to save what is left")
_refuse(Lifecycle.resume, _ANY, ", so it cannot be resumed")

_upon(Lifecycle.move, [Phase.RUNNING], Phase.MOVING, Effect.BEGIN)
_upon(Lifecycle.move, [Phase.MOVING], effect=Effect.JOIN)
_refuse(Lifecycle.move, [Phase.SUSPENDED], "; resume it where it should run")
_refuse(Lifecycle.move, _ANY, ", so it cannot be moved")

_upon(Lifecycle.restart, [Phase.RUNNING], Phase.RESTARTING, Effect.BEGIN)
_upon(Lifecycle.restart, [Phase.RESTARTING], effect=Effect.JOIN)
_refuse(Lifecycle.restart, _ANY, ", so it has no agent to restart")

_upon(Lifecycle.rewind, [Phase.RUNNING], Phase.RESTARTING, Effect.BEGIN)
_refuse(Lifecycle.rewind, [Phase.SUSPENDED], "; resume it, and then rewind it")
_refuse(Lifecycle.rewind, _ANY, ", so it cannot be rewound")

_upon(Lifecycle.set_up, [Phase.RUNNING], Phase.RESTARTING, Effect.BEGIN)
_refuse(Lifecycle.set_up, _ANY, ", so its setup command cannot be run now")

_upon(Lifecycle.rescue, [Phase.RUNNING], Phase.RESUMING, Effect.BEGIN)
_upon(Lifecycle.rescue, _ANY)

_upon(Lifecycle.destroy, [Phase.DESTROYING], effect=Effect.JOIN)
_upon(Lifecycle.destroy, [Phase.DESTROYED])
_upon(Lifecycle.destroy, _ANY, Phase.DESTROYING, Effect.BEGIN)

_upon(Lifecycle.abandon, [Phase.DESTROYED])
_upon(Lifecycle.abandon, _ANY, Phase.DESTROYING, Effect.BEGIN)

_upon(Lifecycle.park, [Phase.RUNNING], Phase.PARKING, Effect.BEGIN)
_upon(Lifecycle.park, _ANY)

_upon(Lifecycle.wake, [Phase.PARKED], Phase.RESUMING, Effect.BEGIN)
_upon(Lifecycle.wake, _ANY)

_upon(Lifecycle.dismiss, [Phase.SUSPENDING], effect=Effect.JOIN)
_upon(Lifecycle.dismiss, [Phase.SUSPENDED, Phase.DESTROYING, Phase.DESTROYED])
_upon(Lifecycle.dismiss, _ANY, Phase.SUSPENDING, Effect.BEGIN)

_upon(Lifecycle.side_operation, [Phase.RUNNING, Phase.SUSPENDED, Phase.FAILED], effect=Effect.QUEUE)
_refuse(Lifecycle.side_operation, _ANY, ", so it cannot do that now")

_upon(Lifecycle.came_up, [Phase.CREATING, Phase.SUSPENDING, *_ARRIVING], Phase.RUNNING)
_upon(Lifecycle.came_up, [Phase.PARKING], Phase.RUNNING)
_upon(Lifecycle.put_away, [Phase.PARKING], Phase.PARKED)
_upon(Lifecycle.put_away, [Phase.SUSPENDING, Phase.RESUMING, Phase.MOVING], Phase.SUSPENDED)
_upon(Lifecycle.broke, [Phase.CREATING], Phase.LAUNCH_FAILED)
_upon(Lifecycle.broke, [Phase.SUSPENDING, Phase.DESTROYING, *_ARRIVING], Phase.FAILED)
_upon(Lifecycle.broke, [Phase.PARKING], Phase.FAILED)
_upon(Lifecycle.vanished, [Phase.DESTROYING], Phase.DESTROYED)

# Any other report is late, or a side operation's, and changes nothing.
for _report in (
    Lifecycle.came_up,
    Lifecycle.put_away,
    Lifecycle.broke,
    Lifecycle.vanished,
    Lifecycle.stayed,
):
    _upon(_report, _ANY)

_Machine = _builder.build()


def decide(phase: Phase, given: Input) -> Decision:
    machine = _Machine(object(), _STATES[phase])
    decision: Decision = getattr(machine, given.__name__)()
    return decision
