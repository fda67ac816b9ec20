"""Turning each change of a session into at most one notice, across restarts and lost links."""

from collections.abc import Awaitable, Callable

from attrs import define, frozen
from twisted.internet.interfaces import IDelayedCall, IReactorTime

from mjolnir.concurrency import Tasks
from mjolnir.model.errors import Failed
from mjolnir.notify.notices import Notice, SessionSummary, occasion_of
from mjolnir.store.database import Database
from mjolnir.store.notifications import exchange_mark

_RETRY_SECONDS = 5


@frozen
class NoticeSource:
    """A machine, and who is told of its sessions. Only a hub has a `daemon_id` for it."""

    machine: str
    audience: str = ""
    daemon_id: str | None = None

    def name_of(self, session_id: str) -> str:
        return f"{self.audience} {self.daemon_id!r} {session_id}"


@define
class _Subject:
    summary: SessionSummary
    has_worked: bool = False
    is_baseline: bool = False
    timer: IDelayedCall | None = None

    def cancel(self) -> None:
        if self.timer is not None and self.timer.active():
            self.timer.cancel()


class Announcer:
    """A state is weighed once it has lasted `delay` seconds, against the one stored before it."""

    def __init__(
        self,
        clock: IReactorTime,
        database: Database,
        delay: Callable[[], float],
        announce: Callable[[str, Notice], Awaitable[object]],
    ) -> None:
        self._clock = clock
        self._database = database
        self._delay = delay
        self._announce = announce
        self._subjects: dict[str, _Subject] = {}
        self._tasks = Tasks()

    def see(
        self, source: NoticeSource, summary: SessionSummary, *, is_baseline: bool = False
    ) -> None:
        """A baseline is stored without being announced."""
        key = source.name_of(summary.session_id)
        known = self._subjects.get(key)
        if known is not None and known.summary.mark == summary.mark:
            known.summary = summary
            return
        subject = self._subjects[key] = _Subject(summary, is_baseline=is_baseline)
        if known is not None:
            known.cancel()
            subject.has_worked = known.has_worked or known.summary.mark.state == "working"
        subject.timer = self._clock.callLater(self._delay(), self._settle, source, subject)

    def lose(self, source: NoticeSource, session_id: str) -> None:
        """An ending is still announced, since an agent often exits just after it."""
        subject = self._subjects.pop(source.name_of(session_id), None)
        if subject is None or subject.timer is None or not subject.timer.active():
            return
        subject.cancel()
        if subject.summary.mark.state != "waiting":
            self._settle(source, subject)

    async def stop(self) -> None:
        while self._subjects:
            self._subjects.popitem()[1].cancel()
        await self._tasks.stop()

    def _settle(self, source: NoticeSource, subject: _Subject) -> None:
        self._tasks.start("Sending a notification", self._decide(source, subject))

    async def _decide(self, source: NoticeSource, subject: _Subject) -> None:
        summary, has_worked, subject.has_worked = subject.summary, subject.has_worked, False
        name, now = source.name_of(summary.session_id), int(self._clock.seconds())
        try:
            told = await self._database.write_replayable(exchange_mark, name, summary.mark, now)
        except Failed:
            # Until the disk has room again, the store still holds what was told last.
            if self._subjects.get(name) is subject:
                subject.has_worked = has_worked
                subject.timer = self._clock.callLater(_RETRY_SECONDS, self._settle, source, subject)
            return
        occasion = occasion_of(told, summary, has_worked)
        if occasion and not subject.is_baseline:
            notice = summary.notice(occasion, source.machine, source.daemon_id)
            await self._announce(source.audience, notice)
