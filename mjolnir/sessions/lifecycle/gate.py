"""Steps that close and open a worker's gate, which keeps its prompts from being sent."""

from collections.abc import Callable
from contextlib import suppress

from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import within
from mjolnir.model.errors import Conflict, Failed, Refusal, TargetMissing
from mjolnir.model.session import Operation
from mjolnir.model.snapshot import Snapshot
from mjolnir.protocol import Json
from mjolnir.protocol.commands import HoldCommand
from mjolnir.protocol.state import LIFECYCLE_HOLD, TERMINAL_HOLD
from mjolnir.sessions.environments.workers import Workers, command
from mjolnir.sessions.lifecycle.chain import Step
from mjolnir.sessions.lifecycle.run import Postponed
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session

NOT_IDLE = "the session has more to do"

_STOP_SECONDS = 120


class GateSteps:
    def __init__(self, clock: IReactorTime, registry: Registry, workers: Workers) -> None:
        self._clock = clock
        self._registry = registry
        self._workers = workers
        self.park = Step(
            "park", "Stopping the agent", self._park, self.reopen, undo_if_overtaken=False
        )
        self.hold_while_idle = Step(
            "lull",
            "Checking that it is idle",
            self._hold_while_idle,
            self.reopen,
            undo_if_overtaken=False,
        )
        self.pause_helpers = Step(
            "pause-helpers", "Pausing its sub-agents", self._pause_helpers, self._lower_helpers
        )
        self.hand_to_terminal = Step(
            "step-aside", "Stopping the agent", self._hand_to_terminal, self._take_back
        )
        self.wake = Step("wake-agent", "Starting the agent", self._wake)
        self.lower = Step("lower-barrier", "Letting the agent go on", self._lower)

    def barrier(self, purpose: str, obstacle: Callable[[Snapshot], str | None]) -> Step:
        """For a session that is between turns. The agent stays up, and prompts queue.

        It covers every worker in the environment.
        """

        def any_obstacle(session: Session) -> str | None:
            helpers = (_helper_obstacle(each.snapshot) for each in self._writers(session))
            return obstacle(session.snapshot) or next(filter(None, helpers), None)

        async def raise_barrier(session: Session, operation: Operation) -> Json | None:
            require_top_level(session)
            if session.snapshot.environment is None:
                return None
            _require_no(any_obstacle(session))
            barrier = command({"kind": "barrier", "purpose": purpose}, _gate_id(operation))
            await self._workers.reach(session)
            await self._workers.submit(session, barrier)
            for helper in self._writers(session):
                if helper.snapshot.is_attached:
                    await self._workers.submit(helper, barrier)
            _require_no(any_obstacle(session))
            return {"gate": barrier["command_id"]}

        return Step("raise-barrier", "Pausing the queue", raise_barrier, self._lower)

    def require_unbroken(self, session: Session, operation: Operation) -> None:
        # Under a hold the helpers are about to be stopped, wherever they have got to.
        helpers = self._writers(session) if "gate" in operation.parameters else []
        for each in [session, *(each for each in helpers if each.record.phase.is_live)]:
            gate = each.snapshot.conversation.state.commands.get(_gate_id(operation))
            # The store hears that a barrier has lapsed only when the link is back.
            if gate is None or (gate.kind == "barrier" and not each.snapshot.is_attached):
                raise Failed("the link to the worker was lost, so the checkout may have changed")

    def hand_over(self, session: Session, operation: Operation) -> list[Json]:
        """For a new worker: let the agent start, but send it nothing until `open`."""
        hold = command({"kind": "hold", "purpose": LIFECYCLE_HOLD}, f"{operation.id}-arrival")
        releases = _releases(session, operation, "arrival", but=hold["command_id"])
        releases += _releases(session, operation, "arrival", purpose=TERMINAL_HOLD)
        return [hold, *releases]

    def parking(self, operation: Operation) -> Json:
        """For a new worker: start no agent until `wake`."""
        hold = HoldCommand(kind="hold", purpose=LIFECYCLE_HOLD, park=True)
        return command(hold, _gate_id(operation))

    async def open(self, session: Session, operation: Operation) -> None:
        self._workers.attach(session)
        await session.until(lambda now: now.is_attached)
        for release in _releases(session, operation, "open"):
            await self._workers.submit_until_accepted(session, release)

    async def stay_open(self, session: Session, operation: Operation) -> None:
        """For undoing a step that comes before `park`. A new daemon has not attached by then."""
        self._workers.attach(session)

    async def _park(self, session: Session, operation: Operation) -> None:
        """A hold, unlike a barrier, outlasts the daemon: no turn can follow the last checkpoint."""
        if session.snapshot.environment is None:
            return
        await self._workers.reach(session)
        if operation.parameters.get("only_if_idle"):
            await self._hold_if_idle(session, f"{operation.id}-idle")
            if session.snapshot.tasks:
                raise Postponed(NOT_IDLE)
        await self._stop_agent(session, _gate_id(operation), LIFECYCLE_HOLD)

    async def _wake(self, session: Session, operation: Operation) -> None:
        for each in self.hand_over(session, operation):
            await self._workers.submit_until_accepted(session, each)

    async def _hand_to_terminal(self, session: Session, operation: Operation) -> None:
        await self._stop_agent(session, f"{operation.id}-terminal", TERMINAL_HOLD)

    async def _take_back(self, session: Session, operation: Operation) -> None:
        await self._workers.reach(session)
        release = command(
            {"kind": "release", "target": f"{operation.id}-terminal"}, f"{operation.id}-step-in"
        )
        await self._workers.submit_until_accepted(session, release, for_ever=False)

    async def _stop_agent(self, session: Session, hold_id: str, purpose: str) -> None:
        await self._workers.submit(
            session, command({"kind": "hold", "purpose": purpose, "park": True}, hold_id)
        )
        try:
            await within(_STOP_SECONDS, self._clock, session.until(_is_parked))
        except TimeoutError:
            raise Failed(f"the agent did not stop within {_STOP_SECONDS} s") from None

    async def _hold_while_idle(self, session: Session, operation: Operation) -> None:
        await self._workers.reach(session)
        await self._hold_if_idle(session, _gate_id(operation))
        if len(session.snapshot.conversation.state.gates) > 1 or session.snapshot.owes_report:
            raise Postponed(NOT_IDLE)

    async def _hold_if_idle(self, session: Session, hold_id: str) -> None:
        """Close the gate, and only then look, so that no prompt can slip in between."""
        await self._workers.submit(
            session, command({"kind": "hold", "purpose": LIFECYCLE_HOLD}, hold_id)
        )
        state = session.snapshot.conversation.state
        if state.turn or state.queue:
            raise Postponed(NOT_IDLE)

    async def _pause_helpers(self, session: Session, operation: Operation) -> None:
        """They begin no new turn. One that is under way goes on, since the save may yet fail."""
        barrier = command({"kind": "barrier", "purpose": operation.kind}, _gate_id(operation))
        for helper in self._writers(session):
            if helper.snapshot.is_attached:
                with suppress(Refusal):
                    await self._workers.submit(helper, barrier)

    def _writers(self, session: Session) -> list[Session]:
        return [
            each
            for each in self._registry.sharing(session.id)
            if each.record.helper and not each.record.helper.read_only
        ]

    async def reopen(self, session: Session, operation: Operation) -> None:
        """For undoing. Unlike `open`, it gives up on a worker that cannot be started."""
        if session.snapshot.environment is None:
            return
        try:
            await self._workers.reach(session)
        except TargetMissing:
            # Once the session is live again its link finds the same, and it is rescued.
            await self.stay_open(session, operation)
            return
        # The hold may be in the worker's hands, and not yet in the store.
        own = command({"kind": "release", "target": _gate_id(operation)}, f"{operation.id}-unpark")
        await self._workers.submit_until_accepted(session, own, for_ever=False)
        for release in _releases(session, operation, "unpark"):
            await self._workers.submit_until_accepted(session, release, for_ever=False)

    async def _lower(self, session: Session, operation: Operation) -> None:
        await self._lower_helpers(session, operation)
        await self._lower_one(session, operation)

    async def _lower_helpers(self, session: Session, operation: Operation) -> None:
        for helper in self._writers(session):
            await self._lower_one(helper, operation)

    async def _lower_one(self, session: Session, operation: Operation) -> None:
        """A barrier lapses with its link, so hanging up lowers one that cannot be released."""
        if session.snapshot.is_attached:
            release = command(
                {"kind": "release", "target": _gate_id(operation)}, f"{operation.id}-lower"
            )
            try:
                await self._workers.submit(session, release)
            except Refusal:
                await self._workers.reconnect(session)


def require_top_level(session: Session) -> None:
    if parent_id := session.record.parent_id:
        raise Conflict(f"this session works in the checkout of {parent_id}; ask that one instead")


def _helper_obstacle(helper: Snapshot) -> str | None:
    return f"the sub-agent {helper.record.id} is still working" if helper.is_engaged else None


def _gate_id(operation: Operation) -> str:
    return f"{operation.id}-gate"


def _releases(
    session: Session, operation: Operation, why: str, but: str = "", purpose: str = LIFECYCLE_HOLD
) -> list[Json]:
    return [
        command({"kind": "release", "target": command_id}, f"{operation.id}-{why}-{each.ordinal}")
        for command_id, each in session.snapshot.conversation.state.commands.items()
        if each.purpose == purpose and command_id != but
    ]


def _require_no(obstacle: str | None) -> None:
    if obstacle is not None:
        raise Postponed(f"{obstacle}; try again when the session is idle")


def _is_parked(session: Snapshot) -> bool:
    state = session.conversation.state
    return session.is_attached and state.agent == "stopped" and state.turn is None
