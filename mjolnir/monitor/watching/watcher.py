"""One agent's loop. It alone changes that agent's sessions, so nothing in it races."""

from collections.abc import Callable, Coroutine, Sequence
from math import inf
from typing import Any

from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.interfaces import IDelayedCall
from twisted.internet.task import deferLater
from twisted.logger import Logger

from mjolnir.concurrency import Signal, Tasks
from mjolnir.monitor.adapters.base import Adapter, TranscriptFile
from mjolnir.monitor.interfaces import HookReport, Process
from mjolnir.monitor.watching.context import Context
from mjolnir.monitor.watching.live_sessions import LiveSessions
from mjolnir.monitor.watching.process_matcher import ProcessMatcher
from mjolnir.monitor.watching.publisher import WatchedPublisher
from mjolnir.monitor.watching.session import Watched
from mjolnir.monitor.watching.transcript_files import TranscriptFiles

_SAVE_SECONDS = 2
# An agent's own record of its process can lag behind the process, and behind the transcript.
_UNSETTLED_SECONDS = 10
_REBIND_SECONDS = 0.5
# A database's log is written before its commit can be read, and a lock lifts without a sign.
_SECOND_LOOKS = (0.05, 0.25, 1, 2, 4, 8, 15, 30)

_log = Logger()


class AgentWatcher:
    """`scan` looks at the processes afresh, and has each watcher `see` its own."""

    def __init__(
        self,
        context: Context,
        adapter: Adapter,
        from_thread: Callable[[Callable[[], None]], object],
        scan: Callable[[], Coroutine[Any, Any, None]],
    ) -> None:
        self.adapter = adapter
        self.transcript_files = TranscriptFiles(adapter, context.home, context.processes)
        self._context = context
        self._from_thread = from_thread
        self._scan = scan
        self._live_sessions = LiveSessions(context, adapter, self.transcript_files)
        self._process_matcher = ProcessMatcher(
            context, adapter, self.transcript_files, self._live_sessions
        )
        self._publisher = WatchedPublisher(context, self._live_sessions)
        self._tasks = Tasks()
        self._woken, self._stepped = Signal(), Signal()
        self._timer: IDelayedCall | None = None
        self._is_due = self._have_files_changed = True
        self._is_stopped = False
        self._processes: Sequence[Process] = ()
        self._reports: list[tuple[HookReport, float]] = []
        self._heard = self._shown = 0
        self._unsettled_until = self._bind_at = 0.0
        self._save_at = inf
        self._second_looks: list[float] = []

    def start(self) -> None:
        self._tasks.start_loop(f"Watching {self.adapter.name}", self._context.clock, self._run)

    async def stop(self, *, forget: bool) -> None:
        self._is_stopped = True
        await self._tasks.stop()
        self._sleep_until(inf)
        self._stepped.notify()
        for session in list(self._live_sessions.live.values()):
            self._live_sessions.drop(session)
        await self._context.in_thread(self.transcript_files.close)
        await (self._live_sessions.read_positions.forget() if forget else self._save())

    def see(self, processes: Sequence[Process]) -> None:
        if processes != self._processes:
            self._processes = processes
            self._unsettle()
            self._wake()

    async def hear(self, report: HookReport) -> None:
        """Returns once it shows, unless the transcript is still being caught up with."""
        self._reports.append((report, self._now))
        self._heard += 1
        number = self._heard
        self._wake()
        await self._stepped.until(lambda: self._shown >= number or self._is_stopped)

    @property
    def _now(self) -> float:
        return self._context.clock.seconds()

    async def _run(self) -> None:
        await self._context.in_thread(
            self.transcript_files.open, lambda: self._from_thread(self._on_files)
        )
        while True:
            await self._woken.until(lambda: self._is_due)
            self._is_due, heard = False, self._heard
            try:
                await self._step()
            except CancelledError:
                raise
            except Exception:
                _log.failure("Watching {name} failed, and goes on", name=self.adapter.name)
                await deferLater(self._context.clock, _SAVE_SECONDS)
            self._shown = heard
            self._plan()
            self._stepped.notify()

    async def _step(self) -> None:
        live_sessions = self._live_sessions
        if self._have_files_changed or min(self._second_looks, default=inf) <= self._now:
            self._have_files_changed = False
            self._second_looks = [each for each in self._second_looks if each > self._now]
            await live_sessions.take_in(
                await self._context.in_thread(self.transcript_files.changes, self._now)
            )
        while self._reports:
            await self._deliver(*self._reports.pop(0))
        newcomers = [each for each in live_sessions.unread if not each.is_caught_up]
        await live_sessions.read()
        if any(each.is_caught_up for each in newcomers):
            await self._scan()
            self._unsettle()
        elif any(each.top.needs_binding for each in live_sessions.touched) and self._processes:
            self._bind_at = min(self._bind_at, self._now + _REBIND_SECONDS)
        over = await self._bind() if self._bind_at <= self._now else []
        await self._publisher.publish()
        for session in over:
            live_sessions.end(session)
        if self._save_at <= self._now:
            await self._save()
        if live_sessions.known or self._processes:
            await self._context.prices.load()  # So that the first append need not wait for them.

    async def _deliver(self, report: HookReport, at: float) -> None:
        found: Sequence[TranscriptFile | None] = [
            self._live_sessions.known.get(report.session_id or "")
        ]
        if report.transcript_path is not None:
            inside = await self._context.in_thread(
                self.transcript_files.find, report.transcript_path
            )
            if inside is None:
                path = report.transcript_path[:500]
                _log.warn("Dropped a hook for {path!r}, outside the agent's roots", path=path)
                return
            found = [t for t in inside if len(inside) == 1 or t.session_id == report.session_id]
        for transcript in filter(None, found):
            self._live_sessions.known[transcript.session_id] = transcript
            if session := await self._live_sessions.open(transcript, at):
                session.heard.append((report.events, at))

    async def _bind(self) -> list[Watched]:
        processes = self._processes
        # An agent with no root writes beside its work, where only looking will find it.
        is_polled = bool(processes) and not self.transcript_files.trees
        is_unsettled = is_polled or (bool(processes) and self._now < self._unsettled_until)
        self._bind_at = self._now + _REBIND_SECONDS if is_unsettled else inf
        return await self._process_matcher.bind(processes)

    def _save(self) -> Deferred[None]:
        unsaved, self._live_sessions.unsaved, self._save_at = self._live_sessions.unsaved, {}, inf
        return self._live_sessions.read_positions.save(
            [(name, s.read_position) for name, s in unsaved.items()]
        )

    def _plan(self) -> None:
        live_sessions = self._live_sessions
        if live_sessions.unsaved:
            self._save_at = min(self._save_at, self._now + _SAVE_SECONDS)
        due = [session.due_at for session in live_sessions.live.values()] + self._second_looks
        self._sleep_until(min(self._save_at, self._bind_at, live_sessions.next_read_at, *due))

    def _sleep_until(self, moment: float) -> None:
        if self._timer is not None and self._timer.active():
            self._timer.cancel()
        if moment < inf:
            self._timer = self._context.clock.callLater(max(moment - self._now, 0), self._wake)

    def _unsettle(self) -> None:
        self._unsettled_until, self._bind_at = self._now + _UNSETTLED_SECONDS, 0

    def _on_files(self) -> None:
        self._have_files_changed = True
        if self.transcript_files.is_database:
            self._second_looks = [self._now + delay for delay in _SECOND_LOOKS]
        self._wake()

    def _wake(self) -> None:
        self._is_due = True
        self._woken.notify()
