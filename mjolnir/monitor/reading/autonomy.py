"""The spans of time in which an agent worked without waiting for anyone."""

from typing import Any

from attrs import evolve, frozen

_GRACE = 10


@frozen
class Span:
    start: float
    end: float
    is_lower_bound: bool
    ended_by: str


@frozen
class Autonomy:
    """The span that is open, if one is."""

    start: float | None = None
    pending_end: float | None = None
    is_lower_bound: bool = False

    @property
    def settles_at(self) -> float | None:
        """When `after` will close the span, unless work resumes."""
        return None if self.pending_end is None else self.pending_end + _GRACE

    def after(
        self, state: str, now: float, is_discovered: bool = False
    ) -> tuple["Autonomy", Span | None]:
        """What is open once the session is in `state`, and the span which that closes.

        Any state but working and ready closes it at once: use "gone" for a session that ends.
        """
        fresh = Autonomy(now, None, is_discovered) if state == "working" else Autonomy()
        if self.start is None:
            return fresh, None
        is_in_grace = self.settles_at is None or now < self.settles_at
        if state == "working" and is_in_grace:
            return evolve(self, pending_end=None), None
        end = now if self.pending_end is None else self.pending_end
        if state == "ready" and is_in_grace:
            return evolve(self, pending_end=end), None
        ended_by = state if self.pending_end is None else "ready"
        return fresh, Span(self.start, end, self.is_lower_bound, ended_by)

    def fields(self) -> dict[str, Any]:
        """Its part of a SessionState."""
        fields = {
            "autonomy_span_start": int(self.start or 0),
            "autonomy_span_pending_end": int(self.pending_end or 0),
            "autonomy_span_start_lower_bound": self.is_lower_bound,
        }
        return {name: value for name, value in fields.items() if value}
