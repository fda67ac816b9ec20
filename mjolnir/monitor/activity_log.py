"""Storing each session's changes of state, for the activity charts."""

from collections.abc import Callable
from sqlite3 import Connection

from twisted.internet.interfaces import IReactorTime
from twisted.logger import Logger

from mjolnir.concurrency import Tasks, uninterrupted
from mjolnir.model.errors import Failed
from mjolnir.monitor.session_table import SessionTable
from mjolnir.monitor.state import SessionState, storable
from mjolnir.store import observations
from mjolnir.store.database import Database

_log = Logger()


class ActivityLog:
    def __init__(
        self, clock: IReactorTime, database: Database, session_table: SessionTable
    ) -> None:
        self._clock = clock
        self._database = database
        self._tasks = Tasks()
        session_table.subscribe(self._changed)

    def start(self) -> None:
        self._write(observations.end_everything)

    async def stop(self) -> None:
        """What has been asked for is written first."""
        await self._tasks.stop()

    def _changed(self, before: SessionState | None, after: SessionState | None) -> None:
        before, after = _if_real(before), _if_real(after)
        if _logged(before) != _logged(after):
            now = self._clock.seconds()
            self._write(lambda db: _record(db, before, after, now))

    def _write(self, change: Callable[[Connection], None]) -> None:
        async def write() -> None:
            try:
                await uninterrupted(self._database.write_replayable(change))
            except Failed as error:
                _log.warn("The activity charts will miss a change of state: {error}", error=error)

        self._tasks.start("Storing a session's history", write())


def _if_real(session: SessionState | None) -> SessionState | None:
    """A process that has no transcript yet has done nothing."""
    return session if session and (session.managed or session.transcript_path) else None


def _logged(session: SessionState | None) -> object:
    return session and (session.state, session.project_name, session.head_commit)


def _record(
    db: Connection, before: SessionState | None, after: SessionState | None, now: float
) -> None:
    session = after or before
    assert session is not None
    session_id = storable(session.session_id)
    observed = observations.Observed(
        session_id=session_id,
        adapter=session.adapter,
        is_managed=bool(session.managed),
        is_subagent=session.parent_session_id is not None,
        project=storable(session.project_name),
        branch=storable(session.git_branch),
        cwd=storable(session.cwd),
        head_commit=session.head_commit,
        seen_at=now,
    )
    observations.observe(db, observed)
    if before and after and before.state == after.state:
        return
    observations.enter_state(db, session_id, after.state if after else None, now)
    if after and after.state == "working":
        spanning, end = after, None
    elif before and before.state == "working":
        spanning, end = before, int(now)
    else:
        return
    if (start := spanning.autonomy_span_start) is not None:
        is_lower_bound = bool(spanning.autonomy_span_start_lower_bound)
        observations.record_span(db, session_id, start, end, is_lower_bound)
