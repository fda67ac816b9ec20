"""The one runner of lifecycle operations. It records its place before every step."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from sqlite3 import Connection
from typing import Any
from uuid import uuid4

from attrs import Factory, define, evolve
from twisted.internet.defer import CancelledError, Deferred, DeferredLock, succeed
from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater
from twisted.logger import Logger

from mjolnir.concurrency import Signal, Tasks, now_ms, uninterrupted
from mjolnir.model.errors import Conflict, Failed, Refusal, Unavailable
from mjolnir.model.events import Event, command_ended, session_fault
from mjolnir.model.session import Operation
from mjolnir.sessions.lifecycle.chain import Action, Chain, Stage, Step
from mjolnir.sessions.lifecycle.machine import Effect, Input, Lifecycle, decide
from mjolnir.sessions.session import Session
from mjolnir.store.database import Database
from mjolnir.store.sessions import OPERATIONS
from mjolnir.worker.wire import Json

_log = Logger()

_STORE_RETRY_SECONDS = 5


def new_operation(kind: str, parameters: Json | None = None) -> Operation:
    return Operation(f"{kind}-{uuid4().hex}", kind, parameters or {})


@define
class Run:
    """An operation that has been accepted. It goes on whether or not anybody waits."""

    operation: Operation
    # The Deferred chain of its steps, while it is going forwards.
    forwards: Deferred[None] | None = None
    overtaken: bool = False
    error: Refusal | None = None
    is_over: bool = False
    changed: Signal = Factory(Signal)

    async def outcome(self) -> None:
        await self.changed.until(lambda: self.is_over)
        if self.error is not None:
            raise self.error

    def end(self, error: Refusal | None) -> None:
        self.error, self.is_over = error, True
        self.changed.notify()


@define
class _Lane:
    """One session's operations. The first is under way, and any others have overtaken it."""

    session: Session
    runs: list[Run] = Factory(list)
    # Held from asking the machine until its decision is in the store.
    deciding: DeferredLock = Factory(DeferredLock)


class Runner:
    def __init__(
        self,
        clock: IReactorTime,
        database: Database,
        chains: Mapping[str, Chain],
        on_rest: Callable[[Session], None],
    ) -> None:
        """`on_rest` is told of each session whose last operation has ended."""
        self._clock = clock
        self._database = database
        self._chains = chains
        self._on_rest = on_rest
        self._lanes: dict[str, _Lane] = {}
        self._tasks = Tasks()
        self._stopping = False

    def carry_on(self, session: Session, operations: Sequence[Operation]) -> None:
        """Run operations that are in the store already."""
        for operation in operations:
            self._lane(session).runs.append(Run(operation, overtaken=operation != operations[-1]))
        if operations:
            self._start(self._lane(session))

    async def request(self, session: Session, given: Input, parameters: Json | None = None) -> Run:
        """Accept the operation that is named as the input is, join it, or refuse it."""
        if self._stopping:
            raise Unavailable("the daemon is shutting down")
        lane, operation = self._lane(session), new_operation(given.__name__, parameters)
        return await uninterrupted(lane.deciding.run(self._admit, lane, given, operation))

    async def stop(self) -> None:
        """Leave every operation where it is, for the next daemon to finish."""
        self._stopping = True
        await self._tasks.stop()
        for lane in list(self._lanes.values()):
            for run in lane.runs:
                run.end(Unavailable("the daemon is shutting down"))

    def _lane(self, session: Session) -> _Lane:
        return self._lanes.setdefault(session.id, _Lane(session))

    def _start(self, lane: _Lane) -> None:
        self._tasks.start(f"the lifecycle of {lane.session.id}", self._work_through(lane))

    async def _admit(self, lane: _Lane, given: Input, operation: Operation) -> Run:
        session = lane.session
        decision = decide(session.record.phase, given)
        if decision.effect is Effect.REFUSE:
            raise Conflict(decision.reason)
        if decision.effect is Effect.JOIN:
            return lane.runs[-1]
        if decision.effect is Effect.NOTHING:
            return Run(operation, is_over=True)
        await session.commit(
            lambda db: OPERATIONS.insert(db, operation, session_id=session.id),
            phase=decision.phase,
            error=None,
        )
        run, earlier = Run(operation), list(lane.runs)
        lane.runs.append(run)
        for each in earlier:
            each.overtaken = True
            if each.forwards is not None:
                each.forwards.cancel()
        if not earlier and not self._stopping:
            self._start(lane)
        return run

    async def _work_through(self, lane: _Lane) -> None:
        more = True
        while more:
            try:
                more = await self._run(lane, lane.runs[0])
            except Failed as error:
                # Steps' own failures do not come this far. The store's do: a full disk, say.
                lane.session.report(f"Waiting to record progress: {error}")
                await deferLater(self._clock, _STORE_RETRY_SECONDS)

    async def _run(self, lane: _Lane, run: Run) -> bool:
        """Whether another operation follows."""
        session, chain = lane.session, self._chains[run.operation.kind]
        if run.operation.failure is None:
            try:
                await self._forwards(session, run, chain)
            except Exception as error:
                run.error = self._explained(error, run)
                await self._record(run, failure=str(run.error))
            finally:
                run.forwards = None
        rest, fault = chain.done, None
        if run.operation.failure is not None:
            stage = _stage_of(chain, run.operation.step)
            rest, fault = await self._backwards(session, run, stage), stage.fault
        return await uninterrupted(lane.deciding.run(self._finish, lane, run, rest, fault))

    def _forwards(self, session: Session, run: Run, chain: Chain) -> Deferred[None]:
        if run.overtaken:
            raise CancelledError
        steps = [step for stage in chain.stages for step in stage.steps]
        run.forwards = forwards = succeed(None)
        for step in steps[_index_of(steps, run.operation.step) :]:
            forwards.addCallback(self._taking(session, run, step, step.do))
        return forwards

    async def _backwards(self, session: Session, run: Run, stage: Stage) -> Input:
        if run.operation.step is None:
            return stage.undone
        for step in stage.steps[_index_of(stage.steps, run.operation.step) :: -1]:
            if step.undo is None:
                continue
            try:
                await self._taking(session, run, step, step.undo)(None)
            except Exception as error:
                failure = f"{run.operation.failure}; undoing it failed too: "
                run.error = Failed(failure + str(self._explained(error, run)))
                return Lifecycle.broke
        return stage.undone

    def _taking(
        self, session: Session, run: Run, step: Step, action: Action
    ) -> Callable[[None], Deferred[None]]:
        async def take() -> None:
            await self._record(run, step=step.name)
            session.report(step.progress if action is step.do else "Cleaning up")
            await action(session, run.operation)

        return lambda _: Deferred.fromCoroutine(take())

    async def _record(self, run: Run, **changes: Any) -> None:
        def remember(_: None) -> None:
            run.operation = evolve(run.operation, **changes)

        written = self._database.write(OPERATIONS.update, run.operation.id, changes)
        await uninterrupted(written.addCallback(remember))

    def _explained(self, error: Exception, run: Run) -> Refusal:
        if self._stopping:
            raise CancelledError from error
        if isinstance(error, CancelledError):
            return Conflict(f"the {run.operation.kind} was cancelled by a later request")
        if isinstance(error, Refusal):
            return error
        _log.failure("{kind} failed at {step}", kind=run.operation.kind, step=run.operation.step)
        return Failed(f"{type(error).__name__}: {error}")

    async def _finish(self, lane: _Lane, run: Run, rest: Input, fault: str | None) -> bool:
        session, operation = lane.session, run.operation
        error = run.error or (Failed(operation.failure) if operation.failure else None)
        changes: dict[str, Any] = {}
        if not run.overtaken:
            changes = {"phase": decide(session.record.phase, rest).phase}
            changes["error"] = error and str(error)

        def forget(db: Connection) -> None:
            OPERATIONS.delete(db, operation.id)

        events = _events(run, error, fault, now_ms(self._clock))
        await session.commit(forget, events=events, shown={"progress": None}, **changes)
        lane.runs.remove(run)
        if not lane.runs:
            if not lane.deciding.waiting:
                del self._lanes[session.id]
            self._on_rest(session)
        more = bool(lane.runs)
        run.end(error)
        return more


def _events(run: Run, error: Refusal | None, fault: str | None, at_ms: int) -> list[Event]:
    ended = partial(command_ended, at_ms, "daemon", run.operation.id, run.operation.kind)
    if error is None or fault is None:
        return [ended("succeeded")]
    if run.overtaken:
        return [ended("cancelled", "requested_cancellation", str(error))]
    return [
        ended("failed", fault, str(error)),
        session_fault(at_ms, fault, str(error), run.operation.id),
    ]


def _stage_of(chain: Chain, name: str | None) -> Stage:
    holding = (stage for stage in chain.stages if any(step.name == name for step in stage.steps))
    return next(holding, chain.stages[0])


def _index_of(steps: Sequence[Step], name: str | None) -> int:
    return 0 if name is None else [step.name for step in steps].index(name)
