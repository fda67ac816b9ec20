"""Publishing watched sessions, with what Git, the store and the system add to them."""

from math import inf
from weakref import WeakKeyDictionary

from mjolnir.monitor.watching.context import Context
from mjolnir.monitor.watching.live_sessions import LiveSessions
from mjolnir.monitor.watching.session import Watched

_BACKGROUND_SECONDS = 5
_REVERT_SECONDS = 30 * 60


class WatchedPublisher:
    def __init__(self, context: Context, live_sessions: LiveSessions) -> None:
        self._context = context
        self._live_sessions = live_sessions
        self._turns_compared: WeakKeyDictionary[Watched, int] = WeakKeyDictionary()
        self._revert_due: WeakKeyDictionary[Watched, float] = WeakKeyDictionary()

    async def publish(self) -> None:
        """A family goes together, since each member's state can depend on the others'."""
        now, live_sessions = self._context.clock.seconds(), self._live_sessions
        live_sessions.touched.update(
            each for each in live_sessions.live.values() if each.due_at <= now
        )
        tops = {session.top for session in live_sessions.touched}
        for session in live_sessions.touched:
            session.due_at = inf
        for top in sorted(tops, key=lambda each: each.alive_at):
            if top.is_caught_up and top.id in live_sessions.live:
                await self._publish_family(top, now)
        live_sessions.touched.clear()

    async def _publish_family(self, top: Watched, now: float) -> None:
        is_watching_shell = await self._look_for_background(top)
        top.judge(now)
        for session in reversed(list(top.family())):
            if session.expires_at <= now:
                self._live_sessions.drop(session)
        if top.id not in self._live_sessions.live:
            return
        top.judge(now)
        if is_watching_shell:
            top.due_at = min(top.due_at, now + _BACKGROUND_SECONDS)
        for session in top.family():
            await self._ask_git(session, now)
            await self._find_peers(session)
            self._context.visible_sessions.watch(session.draft(now, self._context.prices))

    async def _look_for_background(self, session: Watched) -> bool:
        process, source = session.process, self._context.processes
        session.has_live_background = bool(
            process
            and session.reading.background_processes
            and session.reading.turn.phase != "running"
            and await self._context.in_thread(source.runs_a_shell, process.pid)
        )
        return session.has_live_background

    async def _ask_git(self, session: Watched, now: float) -> None:
        in_thread, git = self._context.in_thread, self._context.git
        turn, read_position = session.reading.turn, session.read_position
        is_newly_ready = session.state == "ready" and read_position.head_taken_for != turn.active_at
        if is_newly_ready or session.cwd != session.described_cwd:
            session.described_cwd = session.cwd
            session.repository = await in_thread(git.describe, session.cwd)
            self._live_sessions.note(session, project=session.repository.name)
        if is_newly_ready and session.transcript is not None:
            head = session.repository.head
            session.is_reverted &= head == read_position.head_commit
            self._live_sessions.note(session, head_commit=head, head_taken_for=turn.active_at)
            self._revert_due[session] = now + _REVERT_SECONDS
        if (head := session.read_position.head_commit) and not session.is_reverted:
            if self._revert_due.get(session, 0) <= now:
                session.is_reverted = await in_thread(git.is_reverted, session.cwd, head)
                self._revert_due[session] = now + _REVERT_SECONDS
            session.due_at = min(session.due_at, self._revert_due[session])

    async def _find_peers(self, session: Watched) -> None:
        turns = session.reading.turn.completed
        if session.reading.cache_profile and self._turns_compared.get(session) != turns:
            self._turns_compared[session] = turns
            project = session.repository.name
            session.peers = await self._live_sessions.read_positions.peers_of(session.id, project)
