"""The messages of the session stream, numbered, and rendered once for all who listen."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from twisted.internet.interfaces import IDelayedCall, IReactorTime

from mjolnir.monitor.recent_states import CODES, WIDTHS, RecentStates
from mjolnir.monitor.session_table import SessionTable
from mjolnir.monitor.state import SessionState
from mjolnir.web.rendering import render

Send = Callable[[str], object]


class Broadcasts:
    """It has a timer only while there is both a listener and a session."""

    def __init__(self, clock: IReactorTime, session_table: SessionTable) -> None:
        self._clock = clock
        self._listeners: list[Send] = []
        self._rings: dict[str, dict[int, RecentStates]] = {}
        self._seq = 0
        self._second = 0
        self._timer: IDelayedCall | None = None
        session_table.subscribe(self._changed)

    @contextmanager
    def listening(self, send: Send) -> Iterator[None]:
        """`send` first gets each session's history, and then every message as JSON."""
        now = self._tick()
        for session_id in self._rings:
            send(render({"type": "history_snapshot_v2", **self._history(session_id, now)}).decode())
        self._listeners.append(send)
        self._schedule()
        try:
            yield
        finally:
            self._listeners.remove(send)
            self._schedule()

    def focus_requested(self, session: SessionState) -> None:
        self._send("focus_requested", session=session)

    def permissions_updated(self) -> None:
        self._send("permissions_updated")

    def _changed(self, before: SessionState | None, after: SessionState | None) -> None:
        now = self._tick()
        if after is None:
            assert before is not None
            del self._rings[before.session_id]
            self._send("session_deleted", session=before)
        elif before is None:
            code = CODES[after.state]
            self._rings[after.session_id] = {
                width: RecentStates(width, now, code) for width in WIDTHS
            }
            self._send("session_created", session=after)
            self._send("history_snapshot_v2", **self._history(after.session_id, now))
        else:
            self._send("session_updated", session=after)
            if before.state != after.state:
                code = CODES[after.state]
                for ring in self._rings[after.session_id].values():
                    ring.record(now, code)
                self._send("history_upgrade_v2", session_id=after.session_id, priority=code)
        self._schedule()

    def _history(self, session_id: str, now: float) -> dict[str, Any]:
        rings = self._rings[session_id].items()
        return {
            "session_id": session_id,
            "history": {str(width): ring.encode(now) for width, ring in rings},
            "generations": {str(width): ring.generation(now) for width, ring in rings},
        }

    def _tick(self) -> float:
        """Open every bucket that is due, so that what is sent next lands in the right one."""
        now = self._clock.seconds()
        last, self._second = self._second, max(self._second, int(now))
        for width in WIDTHS if self._listeners and self._rings else ():
            # After a long sleep, a ring's worth says all that there is to say.
            for bucket in range(last // width + 1, self._second // width + 1)[-60:]:
                rings = {name: each[width] for name, each in self._rings.items()}
                self._send(
                    "history_tick_v2",
                    granularity_sec=width,
                    buckets={name: ring.code for name, ring in rings.items()},
                    bucket_generations={
                        name: ring.generation(bucket * width) for name, ring in rings.items()
                    },
                )
        return now

    def _schedule(self) -> None:
        is_needed = bool(self._listeners and self._rings)
        if is_needed and self._timer is None:
            self._timer = self._clock.callLater(1 - self._clock.seconds() % 1, self._on_timer)
        elif self._timer is not None and not is_needed:
            self._timer.cancel()
            self._timer = None

    def _on_timer(self) -> None:
        self._timer = None
        self._tick()
        self._schedule()

    def _send(self, kind: str, **fields: object) -> None:
        self._seq += 1
        if self._listeners:
            text = render({"type": kind, "seq": self._seq, **fields}).decode()
            for send in list(self._listeners):
                send(text)
