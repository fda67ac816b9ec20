"""Steps that close a worker's gate, so that its checkout keeps still, and open it again."""

from collections.abc import Callable

from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import within
from mjolnir.model.errors import Failed, Refusal, TargetMissing
from mjolnir.model.session import Operation
from mjolnir.model.snapshot import Snapshot
from mjolnir.sessions.lifecycle.chain import Step
from mjolnir.sessions.lifecycle.run import Postponed
from mjolnir.sessions.session import Session
from mjolnir.sessions.workers import Workers, command
from mjolnir.worker.wire import LIFECYCLE_HOLD, Json

_STOP_SECONDS = 120


class Gate:
    def __init__(self, clock: IReactorTime, workers: Workers) -> None:
        self._clock = clock
        self._workers = workers
        self.park = Step(
            "park", "Stopping the agent", self._park, self.reopen, undo_if_overtaken=False
        )
        self.lower = Step("lower-barrier", "Letting the agent go on", self._lower)

    def barrier(self, purpose: str, obstacle: Callable[[Snapshot], str | None]) -> Step:
        """For a session that is between turns. The agent stays up, and prompts queue."""

        async def raise_barrier(session: Session, operation: Operation) -> Json | None:
            if session.snapshot.environment is None:
                return None
            _require_no(obstacle(session.snapshot))
            barrier = command("barrier", _gate_id(operation), purpose=purpose)
            await self._workers.reach(session)
            await self._workers.submit(session, barrier)
            _require_no(obstacle(session.snapshot))
            return {"gate": barrier["command_id"]}

        return Step("raise-barrier", "Pausing the queue", raise_barrier, self._lower)

    def require_unbroken(self, session: Session, operation: Operation) -> None:
        now = session.snapshot
        gate = now.conversation.state.commands.get(_gate_id(operation))
        # The store hears that a barrier has lapsed only when the link is back.
        if gate is None or (gate.kind == "barrier" and not now.is_attached):
            raise Failed("the link to the worker was lost, so the checkout may have changed")

    def hand_over(self, session: Session, operation: Operation) -> list[Json]:
        """For a new worker: let the agent start, but send it nothing until `open`."""
        hold = command("hold", f"{operation.id}-arrival", purpose=LIFECYCLE_HOLD)
        releases = _releases(session, operation, "arrival", but=hold["command_id"])
        return [hold, *releases]

    async def open(self, session: Session, operation: Operation) -> None:
        self._workers.attach(session)
        await session.until(lambda now: now.is_attached)
        for release in _releases(session, operation, "open"):
            await self._workers.insist(session, release)

    async def stay_open(self, session: Session, operation: Operation) -> None:
        """For undoing a step that comes before `park`. A new daemon has not attached by then."""
        self._workers.attach(session)

    async def _park(self, session: Session, operation: Operation) -> None:
        """A hold, unlike a barrier, outlasts the daemon: no turn can follow the last checkpoint."""
        if session.snapshot.environment is None:
            return
        await self._workers.reach(session)
        hold = command("hold", _gate_id(operation), purpose=LIFECYCLE_HOLD, park=True)
        await self._workers.submit(session, hold)
        try:
            await within(_STOP_SECONDS, self._clock, session.until(_is_parked))
        except TimeoutError:
            raise Failed(f"the agent did not stop within {_STOP_SECONDS} s") from None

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
        own = command("release", f"{operation.id}-unpark", target=_gate_id(operation))
        await self._workers.insist(session, own, for_ever=False)
        for release in _releases(session, operation, "unpark"):
            await self._workers.insist(session, release, for_ever=False)

    async def _lower(self, session: Session, operation: Operation) -> None:
        """A barrier lapses with its link, so hanging up lowers one that cannot be released."""
        if session.snapshot.is_attached:
            release = command("release", f"{operation.id}-lower", target=_gate_id(operation))
            try:
                await self._workers.submit(session, release)
            except Refusal:
                await self._workers.reconnect(session)


def _gate_id(operation: Operation) -> str:
    return f"{operation.id}-gate"


def _releases(session: Session, operation: Operation, why: str, but: str = "") -> list[Json]:
    return [
        command("release", f"{operation.id}-{why}-{each.ordinal}", target=command_id)
        for command_id, each in session.snapshot.conversation.state.commands.items()
        if each.purpose == LIFECYCLE_HOLD and command_id != but
    ]


def _require_no(obstacle: str | None) -> None:
    if obstacle is not None:
        raise Postponed(f"{obstacle}; try again when the session is idle")


def _is_parked(session: Snapshot) -> bool:
    state = session.conversation.state
    return session.is_attached and state.agent == "stopped" and state.turn is None
