"""Holding prompts and stopping turns, as quota, budgets and expired logins require.

A limit is in the worker's journal, so it outlasts the daemon. Every review works out afresh what
should be there, and so a review that was cut short needs only another.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from uuid import uuid4

from twisted.internet.defer import CancelledError, Deferred, DeferredList, DeferredLock
from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater
from twisted.logger import Logger

from mjolnir.concurrency import Signal, Tasks, now_ms, uninterrupted
from mjolnir.model import codec
from mjolnir.model.errors import Refusal
from mjolnir.model.holds import Hold
from mjolnir.model.session import SessionRecord
from mjolnir.model.snapshot import Snapshot
from mjolnir.protocol import Json
from mjolnir.protocol.state import UNREVIEWED
from mjolnir.quota.budgets import UNPRICED, Budgets
from mjolnir.quota.login_recovery import LoginRecoverer
from mjolnir.quota.readings import Readings
from mjolnir.quota.recovery import QuotaRecoverer
from mjolnir.quota.rules import account_of, guards_quota, quota_hold
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.environments.workers import Workers, command
from mjolnir.sessions.extensions import Extension, LaunchExtras
from mjolnir.sessions.feed import Feed
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session

_UPDATE_SECONDS = 0.02
_SPEND_SECONDS = 0.5
_RETRY_SECONDS = 5

_log = Logger()


def gate_commands(session: Snapshot, hold: Hold | None, meter: str | None) -> list[Json]:
    """What brings the worker's limits to this. The gate never opens in between."""
    state = session.conversation.state
    kept = session.conversation.hold_id if hold is not None and hold == session.hold else None
    wrong_meters = [key for key in state.open("meter") if state.commands[key].purpose != meter]
    lacks_meter = wrong_meters == state.open("meter")
    wanted = (
        [command({"kind": "meter", "purpose": meter}, _new_id())] if meter and lacks_meter else []
    )
    if hold is not None and kept is None:
        wanted.append(
            command(
                {"kind": "limit", "purpose": hold.reason, "hold": codec.to_json(hold)}, _new_id()
            )
        )
    unwanted = [*wrong_meters, *state.open("limit")]
    return wanted + [
        command({"kind": "release", "target": key}, _new_id()) for key in unwanted if key != kept
    ]


class LimitEnforcer(Extension):
    def __init__(
        self,
        clock: IReactorTime,
        configuration: Configuration,
        registry: Registry,
        feed: Feed,
        workers: Workers,
        readings: Readings,
        budgets: Budgets,
        recovery: QuotaRecoverer,
        logins: LoginRecoverer,
    ) -> None:
        self._clock = clock
        self._configuration = configuration
        self._registry = registry
        self._feed = feed
        self._workers = workers
        self._readings = readings
        self._budgets = budgets
        self._recovery = recovery
        self._logins = logins
        self._tasks = Tasks()
        self._locks = defaultdict[str, DeferredLock](DeferredLock)
        self._seen: dict[str, object] = {}
        self._due: dict[str, Signal] = {}
        self._timers: dict[str, Deferred[None]] = {}

    def start(self) -> None:
        self._tasks.start_loop("Keeping gates", self._clock, self._follow_sessions)
        self._tasks.start_loop("Keeping reserves", self._clock, self._follow_readings)
        self._tasks.start_loop("Keeping budgets", self._clock, self._follow_spend)
        self._tasks.start_loop("Awaiting logins", self._clock, self._follow_logins)

    async def stop(self) -> None:
        await self._tasks.stop()

    async def launch_extras(self, session: Session) -> LaunchExtras:
        """A new worker sends nothing before it has been reviewed."""
        if self._meter(session.record) is None:
            return LaunchExtras()
        return LaunchExtras(commands=[command({"kind": "limit", "purpose": UNREVIEWED}, _new_id())])

    async def review(self, which: Callable[[SessionRecord], object] = lambda record: True) -> None:
        """Returns once the workers that can be reached have been told."""
        ids = [
            each.record.id for each in self._feed.sessions_changed_after(0) if which(each.record)
        ]
        await uninterrupted(DeferredList([self._request(each) for each in ids]))

    async def _follow_sessions(self) -> None:
        async for changed in self._feed.changes(self._clock, _UPDATE_SECONDS):
            for session in changed:
                record = session.record
                if self._seen.get(record.id) != (seen := _what_matters(session)):
                    self._seen[record.id] = seen
                    self._request_all(filter(None, (record.id, record.parent_id)))
            for session_id in [each for each in self._seen if not self._registry.loaded(each)]:
                del self._seen[session_id]
                self._locks.pop(session_id, None)
                self._recovery.forget(session_id)

    async def _follow_readings(self) -> None:
        while True:
            await self._readings.changed.wait()
            self._tasks.start("Keeping reserves", self._review_with_new_reserves())

    async def _review_with_new_reserves(self) -> None:
        self._request_all(self._seen)
        before = self._configuration.last_good.profiles
        if (await self._configuration.latest_usable()).profiles != before:
            self._request_all(self._seen)

    async def _follow_spend(self) -> None:
        while True:
            await self._budgets.spend_changed.wait()
            await deferLater(self._clock, _SPEND_SECONDS)
            loaded = filter(None, map(self._registry.loaded, self._seen))
            self._request_all([each.id for each in loaded if self._budgets.cover(each.record)])

    async def _follow_logins(self) -> None:
        while True:
            await self._logins.changed.wait()
            loaded = filter(None, map(self._registry.loaded, self._seen))
            self._request_all([each.id for each in loaded if each.snapshot.hold])

    def _request_all(self, session_ids: Iterable[str]) -> None:
        for session_id in list(session_ids):
            self._request(session_id)

    def _request(self, session_id: str) -> Deferred[None]:
        """Requests share the review that has yet to begin."""
        if session_id in self._due:
            return self._due[session_id].wait()
        done = self._due[session_id] = Signal()
        waiter = done.wait()
        self._tasks.start(f"Reviewing the limits of {session_id}", self._in_turn(session_id, done))
        return waiter

    async def _in_turn(self, session_id: str, done: Signal) -> None:
        try:
            async with self._locks[session_id]:
                del self._due[session_id]
                session = self._registry.loaded(session_id)
                if session is not None and session.snapshot.takes_prompts:
                    self._again_at(session_id, await self._attempt(session))
        finally:
            done.notify()

    async def _attempt(self, session: Session) -> int | None:
        """When the session is next due a review."""
        try:
            return await self._review(session)
        except Refusal as error:
            _log.warn("Could not review the limits of {id}: {error}", id=session.id, error=error)
        except CancelledError:
            raise
        except Exception:
            # Its gate may be closed, and nothing else would open it.
            _log.failure("Could not review the limits of {id}", id=session.id)
        return now_ms(self._clock) + _RETRY_SECONDS * 1000

    async def _review(self, session: Session) -> int | None:
        # A turn that ends while spend is being added up leaves a limit that this has not seen.
        seen, record = session.snapshot, session.record
        behind_a_stop = await self._recovery.hold_queue(session)
        signed_out = await self._logins.hold_queue(session)
        spent = await self._budgets.hold(record)
        hold = spent or signed_out or await self._quota_hold(seen) or behind_a_stop
        for each in (*gate_commands(seen, hold, self._meter(record)), *_stopping(seen, spent)):
            await self._workers.submit(session, each)
        if session.snapshot.takes_prompts:
            helpers_work = any(h.snapshot.is_engaged for h in self._registry.sharing(session.id))
            await self._recovery.carry_on(session, helpers_work)
        recovery = session.snapshot.quota_recovery
        times = (hold and hold.until_ms, recovery and recovery.resume_at_ms)
        return min((each for each in times if isinstance(each, int)), default=None)

    def _again_at(self, session_id: str, at_ms: int | None) -> None:
        async def later(seconds: float) -> None:
            await deferLater(self._clock, seconds)
            del self._timers[session_id]
            self._request(session_id)

        with suppress(KeyError):
            self._timers.pop(session_id).cancel()
        if at_ms is not None:
            seconds = max((at_ms - now_ms(self._clock)) / 1000, _UPDATE_SECONDS)
            self._timers[session_id] = self._tasks.start("Awaiting a reset", later(seconds))

    async def _quota_hold(self, session: Snapshot) -> Hold | None:
        profile = self._configuration.last_good.profiles.get(session.record.profile_id)
        if profile is None or not guards_quota(profile):
            return None
        if (own := session.conversation.quota) is not None:
            # What its last turn reported may still be on its way to the store.
            await self._readings.note(account_of(profile), own)
        return quota_hold(profile, self._readings.of(profile), self._clock.seconds())

    def _meter(self, record: SessionRecord) -> str | None:
        """What a turn may have used up, so that the next must wait for a review."""
        if self._budgets.cover(record):
            return "budget"
        profile = self._configuration.last_good.profiles.get(record.profile_id)
        return "quota" if profile and guards_quota(profile) else None


def _stopping(session: Snapshot, spent: Hold | None) -> list[Json]:
    """What stops a turn that runs over a budget."""
    turn = session.conversation.state.turn
    if turn is None or spent is None or spent == UNPRICED:
        return []
    return [
        command(
            {"kind": "interrupt", "target": turn.command_id, "spent_budget": spent.message},
            _new_id(),
        )
    ]


def _what_matters(session: Snapshot) -> object:
    """It stays the same while an agent streams. A whole turn can pass between two looks."""
    conversation, state = session.conversation, session.conversation.state
    work = state.commands, state.turn, bool(state.tasks), conversation.turn_count
    return session.record, session.is_attached, work


def _new_id() -> str:
    return f"limit-{uuid4().hex}"
