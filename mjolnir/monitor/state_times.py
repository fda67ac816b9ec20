"""The fields of a session that depend on when its state changed."""

from attrs import define, evolve
from twisted.internet.interfaces import IDelayedCall, IReactorTime

from mjolnir.monitor.reading import Autonomy
from mjolnir.monitor.session_table import SessionTable
from mjolnir.monitor.state import SessionState


@define
class _Times:
    autonomy: Autonomy
    settling: IDelayedCall | None = None

    def cancel(self) -> None:
        if self.settling is not None and self.settling.active():
            self.settling.cancel()


class StateTimes:
    """Stamps each draft, and puts it in the table unless nothing has changed.

    A first draft may say since when it has been in its state, and that its work began unseen.
    """

    def __init__(self, clock: IReactorTime, session_table: SessionTable) -> None:
        self._clock = clock
        self._session_table = session_table
        self._times: dict[str, _Times] = {}

    def put(self, draft: SessionState) -> None:
        now, before = self._clock.seconds(), self._session_table.sessions.get(draft.session_id)
        times = self._times.setdefault(draft.session_id, _Times(Autonomy()))
        is_discovered = before is None and bool(draft.autonomy_span_start_lower_bound)
        times.autonomy = span = times.autonomy.after(draft.state, now, is_discovered)[0]
        times.cancel()
        if span.settles_at is not None:
            times.settling = self._clock.callLater(span.settles_at - now, self._settle, draft)
        after = evolve(
            draft,
            updated_at=int(now),
            state_since=_state_since(before, draft, now),
            waiting_start_time=_waiting_since(before, draft, now),
            autonomy_span_start=None if span.start is None else int(span.start),
            autonomy_span_pending_end=None if span.pending_end is None else int(span.pending_end),
            autonomy_span_start_lower_bound=span.is_lower_bound or None,
        )
        if before is None or _timeless(before) != _timeless(after):
            self._session_table.put(after)

    def remove(self, session_id: str) -> None:
        if times := self._times.pop(session_id, None):
            times.cancel()
        self._session_table.remove(session_id)

    def _settle(self, draft: SessionState) -> None:
        self.put(self._session_table.sessions[draft.session_id].as_of(self._clock.seconds()))


def _state_since(before: SessionState | None, draft: SessionState, now: float) -> int | None:
    if before is None:
        return min(draft.state_since or int(now), int(now))
    return before.state_since if before.state == draft.state else int(now)


def _waiting_since(before: SessionState | None, draft: SessionState, now: float) -> int | None:
    if draft.state == "working":
        return None
    if before is None:
        return _state_since(None, draft, now) if draft.state == "waiting" else None
    is_entering = draft.state == "waiting" and before.state != "waiting"
    return int(now) if is_entering else before.waiting_start_time


def _timeless(session: SessionState) -> SessionState:
    return evolve(session, updated_at=0, metrics={**session.metrics, "elapsed_seconds": 0})
