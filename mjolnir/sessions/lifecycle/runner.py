"""The one runner of lifecycle operations. It records its place before every step."""

import math
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from attrs import Factory, define, evolve
from twisted.internet.defer import CancelledError, Deferred, DeferredLock, succeed
from twisted.internet.interfaces import IReactorTime
from twisted.logger import Logger

from mjolnir.concurrency import Tasks, now_ms, uninterrupted
from mjolnir.model.errors import Conflict, Failed, Refusal, Unavailable
from mjolnir.model.session import Operation, Phase
from mjolnir.protocol import Json
from mjolnir.sessions.lifecycle.chain import Action, Chain, Step
from mjolnir.sessions.lifecycle.machine import Effect, Input, Lifecycle, decide
from mjolnir.sessions.lifecycle.retries import (
    despite_kills,
    despite_the_disk,
    despite_the_store,
    despite_the_target,
)
from mjolnir.sessions.lifecycle.run import Cancelled, Run, new_operation
from mjolnir.sessions.session import Session
from mjolnir.store.database import Database
from mjolnir.store.sessions import OPERATIONS

T = TypeVar("T")

_log = Logger()

_OUTAGE_SECONDS = 120


@define
class _OperationQueue:
    """One session's operations, which run one at a time. The first is under way."""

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
        on_destroyed: Callable[[Session], None],
    ) -> None:
        self._clock = clock
        self._database = database
        self._chains = chains
        self._on_destroyed = on_destroyed
        self._queues: dict[str, _OperationQueue] = {}
        self._tasks = Tasks()
        self._stopping = False

    def carry_on(self, session: Session, operations: Sequence[Operation]) -> None:
        """Run operations that are in the store already."""
        for operation in operations:
            run, chain = Run(operation), self._chain_of(operation)
            if chain.is_side_operation:
                run.cancel(Cancelled("the daemon was restarted", "controller_restarted"))
            self._line_up(self._queue(session), run)
        if operations:
            self._start(self._queue(session))

    async def request(
        self,
        session: Session,
        given: Input,
        parameters: Json | None = None,
        only_from: Phase | None = None,
    ) -> Run:
        """Accept the operation that is named as the input is, join it, or refuse it."""
        operation = new_operation(given.__name__, parameters)
        return await self._request(session, given, operation, only_from)

    async def side_operation(
        self, session: Session, kind: str, parameters: Json | None = None
    ) -> Run:
        return await self._request(
            session, Lifecycle.side_operation, new_operation(kind, parameters)
        )

    async def carry_out(self, session: Session, kind: str, parameters: Json) -> Json:
        """A side operation's outcome. It is cancelled with its caller."""
        run = await self.side_operation(session, kind, parameters)
        try:
            return await run.outcome()
        except CancelledError:
            run.cancel(Cancelled("its caller went away"))
            raise

    def under_way(self, session: Session) -> Sequence[Run]:
        queue = self._queues.get(session.id)
        return queue.runs if queue else []

    def is_in_last_stage(self, run: Run) -> bool:
        chain = self._chain_of(run.operation)
        return chain.stage_of(run.taking.name if run.taking else None) is chain.stages[-1]

    async def stop(self) -> None:
        """Leave every operation where it is, for the next daemon to finish."""
        self._stopping = True
        await self._tasks.stop()
        for run in [run for queue in self._queues.values() for run in queue.runs]:
            run.error = Unavailable("the daemon is shutting down")
            run.end()

    def _chain_of(self, operation: Operation) -> Chain:
        chain = self._chains.get(operation.kind)
        return chain.or_failing(operation) if chain else Chain.unknown(operation)

    def _drop_if_idle(self, result: T, queue: _OperationQueue) -> T:
        is_idle = not (queue.runs or queue.deciding.locked)
        if is_idle and self._queues.get(queue.session.id) is queue:
            del self._queues[queue.session.id]
        return result

    def _queue(self, session: Session) -> _OperationQueue:
        if session.id not in self._queues:
            self._queues[session.id] = _OperationQueue(session)
        return self._queues[session.id]

    def _line_up(self, queue: _OperationQueue, run: Run) -> None:
        earlier = list(queue.runs)
        queue.runs.append(run)
        if not self._chain_of(run.operation).is_side_operation:
            for each in earlier:
                each.overtake(run.operation.kind)

    def _start(self, queue: _OperationQueue) -> None:
        if not self._stopping:
            work = partial(self._work_through, queue)
            self._tasks.start_loop(f"the lifecycle of {queue.session.id}", self._clock, work)

    def _request(
        self, session: Session, given: Input, operation: Operation, only_from: Phase | None = None
    ) -> Deferred[Run]:
        if self._stopping:
            raise Unavailable("the daemon is shutting down")
        queue = self._queue(session)
        admitted = queue.deciding.run(self._admit, queue, given, operation, only_from)
        return uninterrupted(admitted.addBoth(self._drop_if_idle, queue))

    async def _admit(
        self, queue: _OperationQueue, given: Input, operation: Operation, only_from: Phase | None
    ) -> Run:
        session = queue.session
        if only_from not in (None, session.record.phase):
            raise Conflict(f"this session is {session.record.phase.description}")
        decision = decide(session.record.phase, given)
        if decision.effect is Effect.REFUSE:
            raise Conflict(decision.reason)
        if session.snapshot.damage and decision.phase is not Phase.DESTROYING:
            raise Conflict(f"this session can only be destroyed, since {session.snapshot.damage}")
        if decision.effect is Effect.JOIN:
            return queue.runs[-1]
        if decision.effect is Effect.NOTHING:
            return Run(operation, is_over=True)
        changes: dict[str, Any] = {}
        if decision.effect is Effect.BEGIN:
            changes = {"phase": decision.phase, "error": None}
        store = partial(OPERATIONS.insert, value=operation, session_id=session.id)
        await session.commit(store, **changes)
        run, was_at_rest = Run(operation), not queue.runs
        self._line_up(queue, run)
        if was_at_rest:
            self._start(queue)
        return run

    async def _work_through(self, queue: _OperationQueue) -> None:
        while await self._run(queue, queue.runs[0]):
            pass

    async def _run(self, queue: _OperationQueue, run: Run) -> bool:
        """Whether another operation follows."""
        session, chain = queue.session, self._chain_of(run.operation)
        if run.operation.failure is not None:
            run.error = run.cancelled or Failed(run.operation.failure)
        else:
            try:
                await self._forwards(session, run, chain)
            except Exception as error:
                run.error = self._explained(error, run)
            finally:
                run.forwards = None
        rest = chain.done if run.error is None else await self._backwards(session, run, chain)

        def finish() -> Deferred[bool]:
            finished = queue.deciding.run(self._finish, queue, run, rest)
            return uninterrupted(finished.addBoth(self._drop_if_idle, queue))

        def report(delay: str) -> None:
            session.report(delay)
            if chain.is_side_operation:
                # Its caller need not wait to hear what has happened already.
                run.end()

        return await despite_the_store(self._clock, finish, report)

    def _forwards(self, session: Session, run: Run, chain: Chain) -> Deferred[None]:
        async def take(step: Step) -> None:
            if run.cancelled is not None:
                raise run.cancelled
            run.taking = step
            attempt = partial(self._take, session, run, step.name, step.progress, step.do)
            await (attempt() if chain.is_side_operation else self._with_retries(session, attempt))

        run.forwards = forwards = succeed(None)
        for step in chain.steps_from(run.operation.step):
            forwards.addCallback(lambda _, step: Deferred.fromCoroutine(take(step)), step)
        return forwards

    async def _backwards(self, session: Session, run: Run, chain: Chain) -> Input:
        if not chain.is_side_operation:
            # First, or a crash would send the next daemon forwards over steps that were undone.
            await self._with_retries(session, partial(self._record, run, failure=str(run.error)))
        stage = chain.stage_of(run.operation.step)
        for step in chain.steps_back_from(run.operation.step):
            try:
                await self._undo(session, run, chain, step)
            except Exception as error:
                also = self._explained(error, run)
                if run.needs_undoing(step):
                    run.error = Failed(f"{run.error}; cleaning up failed too: {also}")
                    return Lifecycle.broke
        return stage.undone

    async def _undo(self, session: Session, run: Run, chain: Chain, step: Step) -> None:
        if step.undo is None or not run.needs_undoing(step):
            return
        if chain.is_side_operation:
            # A crash undoes it anyway, so it can clean up on a full disk without a record.
            await step.undo(session, run.operation)
            return
        once = partial(self._take, session, run, step.name, "Cleaning up", step.undo)
        attempt = partial(despite_kills, once)
        # What overtakes it may be the destroy that would make room.
        persisting = partial(
            despite_the_disk, self._clock, attempt, session.report, lambda: not run.overtaken
        )
        if step.undo_if_overtaken:
            run.waking = None
            await self._with_retries(session, persisting)
            return
        # Letting an agent go on can be overtaken, so it can wait for its host too.
        run.waking = Deferred.fromCoroutine(self._with_retries(session, persisting, math.inf))
        await run.waking

    async def _with_retries(
        self,
        session: Session,
        attempt: Callable[[], Awaitable[None]],
        outage_seconds: float = _OUTAGE_SECONDS,
    ) -> None:
        persisting = partial(despite_the_store, self._clock, attempt, session.report)
        await despite_the_target(self._clock, persisting, session.report, outage_seconds)

    async def _take(
        self, session: Session, run: Run, step: str, progress: str | None, action: Action
    ) -> None:
        await self._record(run, step=step, parameters=run.operation.parameters)
        if progress:
            session.report(progress)
        if learned := await action(session, run.operation):
            run.operation = evolve(run.operation, parameters=run.operation.parameters | learned)

    def _record(self, run: Run, **changes: Any) -> Deferred[None]:
        def remember(_: None) -> None:
            run.operation = evolve(run.operation, **changes)

        written = self._database.write(OPERATIONS.update, run.operation.id, changes)
        return uninterrupted(written.addCallback(remember))

    def _explained(self, error: Exception, run: Run) -> Refusal:
        if self._stopping:
            raise CancelledError from error
        if isinstance(error, CancelledError) and run.cancelled is not None:
            return run.cancelled
        if isinstance(error, Refusal):
            return error
        _log.failure("{kind} failed at {step}", kind=run.operation.kind, step=run.operation.step)
        return Failed(f"{type(error).__name__}: {error}")

    async def _finish(self, queue: _OperationQueue, run: Run, rest: Input) -> bool:
        session, chain = queue.session, self._chain_of(run.operation)
        changes: dict[str, Any] = {}
        if not (run.overtaken or chain.is_side_operation):
            changes["phase"] = decide(session.record.phase, rest).phase
            changes["error"] = str(run.error) if run.leaves_error(chain) else None
        await session.commit(
            partial(OPERATIONS.delete, row_id=run.operation.id),
            events=run.events(chain, now_ms(self._clock)),
            shown={"progress": None},
            **changes,
        )
        queue.runs.remove(run)
        if session.snapshot.is_gone:
            self._on_destroyed(session)
        run.end()
        return bool(queue.runs)
