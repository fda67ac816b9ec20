"""Summing up a stretch of the backlog's work, for a report or a notification. Pure."""

from collections.abc import Iterable

from mjolnir.backlog.planning import Plan
from mjolnir.model.task import Task
from mjolnir.notify.notices import Notice
from mjolnir.shapes.tasks import QuotaUsed


def quota_used(tasks: Iterable[Task]) -> tuple[QuotaUsed, ...]:
    """Each window's rise from the first task's start to the last one's end, whatever caused it."""
    seen: dict[tuple[str, int, int | None], list[float]] = {}
    for run in (each.run for each in tasks if each.run):
        starts = {each.window_minutes: each for each in run.quota_at_start}
        for window in run.quota_at_end:
            start = starts.get(window.window_minutes)
            # After a reset it began from nothing. With no reading before, only the end is known.
            has_reset = start is not None and start.resets_at != window.resets_at
            first = 0 if has_reset else (start or window).used_percent
            key = run.profile_id, window.window_minutes, window.resets_at
            seen.setdefault(key, []).extend([first, window.used_percent])
    totals: dict[tuple[str, int], float] = {}
    for (profile_id, minutes, _), percents in seen.items():
        rise = max(percents) - min(percents)
        totals[profile_id, minutes] = totals.get((profile_id, minutes), 0) + rise
    return tuple(QuotaUsed(*key, totals[key]) for key in sorted(totals))


def notice_of_rest(tasks: Iterable[Task], made: Plan, since_ms: int) -> Notice | None:
    """For when nothing is running any more."""
    states = [t.state for t in tasks if not t.has_ended or (t.ended_at_ms or 0) >= since_ms]
    counts = {state: states.count(state) for state in ("done", "failed", "waiting", "queued")}
    if not any(counts.values()) or counts["queued"] == sum(counts.values()):
        return None
    words = {"waiting": "waiting for you", "queued": "still queued"}
    body = ", ".join(f"{n} {words.get(state, state)}" for state, n in counts.items() if n) + "."
    if made.is_blocked or made.waits_for_quota or counts["waiting"]:
        why = " It is waiting for quota." if made.waits_for_quota else ""
        return Notice("waiting", "The backlog is stuck", body + why)
    return Notice("failed" if counts["failed"] else "finished", "The backlog is finished", body)
