"""Checkpointing, suspending and upgrading idle sessions. It sets timers, and never polls."""

from collections import Counter, defaultdict

from twisted.internet.defer import Deferred, DeferredSemaphore
from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater
from twisted.logger import Logger

from mjolnir.concurrency import Tasks, now_ms
from mjolnir.model.errors import Refusal
from mjolnir.model.snapshot import Snapshot
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.environments.tunnels import Tunnels
from mjolnir.sessions.environments.workers import Workers
from mjolnir.sessions.feed import Feed
from mjolnir.sessions.lifecycle.lost_environment import rescue_plan
from mjolnir.sessions.lifecycle.machine import Lifecycle
from mjolnir.sessions.lifecycle.run import Cancelled, Postponed, Run
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.sessions.upkeep.idle_rules import IdleAction, next_idle_action, retry_delay_ms
from mjolnir.system.pauses import time_left

_log = Logger()

_UPDATE_SECONDS = 1
_ACTIONS_AT_ONCE = 2
_TERMINAL_IN_USE_MS = 5 * 60_000
# A prompt may be on its way to the worker as an action begins.
_UNLESS_BUSY = {"only_if_idle": True}


class IdleSessions:
    def __init__(
        self,
        clock: IReactorTime,
        configuration: Configuration,
        feed: Feed,
        registry: Registry,
        workers: Workers,
        runner: Runner,
        tunnels: Tunnels,
    ) -> None:
        self._clock = clock
        self._configuration = configuration
        self._feed = feed
        self._registry = registry
        self._workers = workers
        self._runner = runner
        self._tunnels = tunnels
        self._tasks = Tasks()
        # For each target, since an action can wait a long time for one that is out of reach.
        self._turns = defaultdict[str, DeferredSemaphore](
            lambda: DeferredSemaphore(_ACTIONS_AT_ONCE)
        )
        self._timers: dict[str, Deferred[None]] = {}
        self._working: set[str] = set()
        self._failures: Counter[str] = Counter()
        # When each session's pause ends, and its length.
        self._pauses_ms: dict[str, tuple[int, int]] = {}

    def start(self) -> None:
        self._tasks.start_loop("watching idle sessions", self._clock, self._watch)

    async def stop(self) -> None:
        await self._tasks.stop()

    async def _watch(self) -> None:
        async for changed in self._feed.changes(self._clock, _UPDATE_SECONDS):
            for session in changed:
                with _log.failuresHandled("Could not plan for {id}", id=session.record.id):
                    self._plan(session)
                    if parent := self._registry.loaded(session.record.parent_id or ""):
                        self._plan(parent.snapshot)
            self._feed.prune(self._failures)
            self._feed.prune(self._pauses_ms)

    def _plan(self, session: Snapshot) -> None:
        session_id = session.record.id
        if session_id in self._working:
            return
        if timer := self._timers.pop(session_id, None):
            timer.cancel()
        if action := self._next_idle_action(session):
            now, (ends_at, length) = now_ms(self._clock), self._pauses_ms.get(session_id, (0, 0))
            # What somebody is waiting for is not put off because a routine action failed.
            paused_ms = time_left(ends_at, now, length) if action.due_ms else 0
            seconds = max(paused_ms, action.due_ms - now) / 1000
            work = self._when_due(session_id, session.record.target_id, seconds)
            self._timers[session_id] = self._tasks.start(f"the idle action of {session_id}", work)

    def _next_idle_action(self, session: Snapshot) -> IdleAction | None:
        seconds = self._configuration.last_good.sessions.suspend_after_idle_seconds
        suspend_after_ms = None if seconds is None else seconds * 1000
        helpers = [each.snapshot for each in self._registry.sharing(session.record.id)]
        helpers_work = any(each.is_engaged for each in helpers)
        is_outdated = self._workers.is_outdated(session.record.id)
        return next_idle_action(session, suspend_after_ms, is_outdated, helpers_work)

    async def _when_due(self, session_id: str, target_id: str, seconds: float) -> None:
        await deferLater(self._clock, seconds)
        async with self._turns[target_id]:
            self._timers.pop(session_id, None)
            if (session := self._registry.loaded(session_id)) is None:
                return
            action = self._next_idle_action(session.snapshot)
            if (
                action
                and action.due_ms <= now_ms(self._clock)
                and not self._runner.under_way(session)
            ):
                await self._attempt(session, action)
        # Another look, in a moment.
        session.report(session.snapshot.progress)

    async def _attempt(self, session: Session, action: IdleAction) -> None:
        self._working.add(session.id)
        try:
            if await self._would_end_terminal(session, action):
                self._pause(session, _TERMINAL_IN_USE_MS)
                return
            await (await self._begin(session, action)).outcome()
        except (Cancelled, Postponed):
            pass
        except Refusal as error:
            self._failed(session, action, error)
        else:
            del self._failures[session.id]
        finally:
            self._working.remove(session.id)

    async def _would_end_terminal(self, session: Session, action: IdleAction) -> bool:
        """What is due at once has somebody waiting for it, and goes ahead."""
        is_routine = action.due_ms and action.kind in ("suspend", "replace_worker")
        return bool(is_routine) and await self._tunnels.is_in_use(session)

    async def _begin(self, session: Session, action: IdleAction) -> Run:
        match action.kind:
            case "checkpoint":
                return await self._runner.side_operation(session, "checkpoint")
            case "suspend":
                return await self._runner.request(session, Lifecycle.suspend, _UNLESS_BUSY)
            case "rescue":
                return await self._runner.request(session, Lifecycle.rescue, rescue_plan(session))
        parameters = {"upgrade": action.kind == "replace_container"}
        # A hold that is stuck needs its restart whatever is queued.
        if not session.snapshot.conversation.state.gates:
            parameters |= _UNLESS_BUSY
        return await self._runner.request(session, Lifecycle.restart, parameters)

    def _pause(self, session: Session, length_ms: int) -> None:
        self._pauses_ms[session.id] = now_ms(self._clock) + length_ms, length_ms

    def _failed(self, session: Session, action: IdleAction, error: Refusal) -> None:
        _log.warn(
            "The {kind} of {id} failed: {error}", kind=action.kind, id=session.id, error=error
        )
        self._failures[session.id] += 1
        self._pause(session, retry_delay_ms(self._failures[session.id]))
        if action.kind == "checkpoint":
            session.report_checkpoint(str(error))
