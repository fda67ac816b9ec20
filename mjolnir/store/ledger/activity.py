"""What the monitor has seen sessions do, as the charts read it. Times are Unix seconds."""

from collections.abc import Iterable
from sqlite3 import Connection
from typing import NamedTuple

from mjolnir.model.spend import Selection
from mjolnir.store.ledger.entries import as_json

_SESSION_HAS = (
    "session_id IN (SELECT coalesce(owner, conversation) FROM ledger_accounts WHERE {} IN {})"
)
_VALUES = "(SELECT value FROM json_each(?))"
_CONDITIONS = {
    "project": f"coalesce(nullif(project, ''), 'unknown') IN {_VALUES}",
    "branch": f"coalesce(nullif(branch, ''), 'unknown') IN {_VALUES}",
    "session": f"session_id IN {_VALUES}",
    "provider": _SESSION_HAS.format("provider", _VALUES),
    "model": _SESSION_HAS.format("model", _VALUES),
}
_WHOSE = "session_id, coalesce(nullif(project, ''), 'unknown'), is_subagent"


class Stretch(NamedTuple):
    """A session's time in one state, or a span of its unbroken work."""

    session: str
    project: str
    is_subagent: bool
    start: float
    end: float
    is_open: bool
    state: str = "working"
    start_is_lower_bound: bool = False


class Head(NamedTuple):
    cwd: str
    commit: str
    is_reverted: bool


def states(db: Connection, since: int, now: float, selection: Selection) -> list[Stretch]:
    """Those that had not ended by `since`."""
    where, values = _where(selection)
    rows = db.execute(
        f"SELECT {_WHOSE}, started_at, coalesce(ended_at, ?), ended_at IS NULL, state "
        "FROM state_stretches JOIN observed_sessions USING (session_id) "
        f"WHERE (ended_at IS NULL OR ended_at >= ?) AND {where}",
        (now, since, *values),
    )
    return [Stretch(*row) for row in rows]


def spans(db: Connection, since: int, now: int, selection: Selection) -> list[Stretch]:
    where, values = _where(selection)
    rows = db.execute(
        f"SELECT {_WHOSE}, started_at, coalesce(ended_at, max(?, started_at)), ended_at IS NULL, "
        "'working', start_is_lower_bound "
        "FROM autonomy_spans JOIN observed_sessions USING (session_id) "
        f"WHERE (ended_at IS NULL OR ended_at >= ?) AND {where}",
        (now, since, *values),
    )
    return [Stretch(*row) for row in rows]


def spans_ever(db: Connection, with_managed: bool) -> tuple[int, int]:
    """When the first began, or zero, and how many there are."""
    [(earliest, number)] = db.execute(
        "SELECT min(started_at), count(*) FROM autonomy_spans "
        "JOIN observed_sessions USING (session_id) WHERE is_managed <= ?",
        (with_managed,),
    )
    return earliest or 0, number


def heads(db: Connection, since: float) -> dict[str, Head]:
    """The commit that each session seen since then last came to rest on, or landed."""
    rows = db.execute(
        "SELECT session_id, cwd, head_commit, head IS NOT NULL FROM observed_sessions "
        "LEFT JOIN ledger_reverts ON head = head_commit "
        "WHERE head_commit != '' AND seen_at >= ?1 AND NOT is_subagent UNION ALL "
        "SELECT session_id, repository, candidate ->> 'commit', head IS NOT NULL FROM landings "
        "LEFT JOIN ledger_reverts ON head = candidate ->> 'commit' "
        "WHERE state = 'landed' AND ended_at_ms >= ?1 * 1000",
        (since,),
    )
    return {row[0]: Head(*row[1:]) for row in rows}


def add_reverts(db: Connection, commits: Iterable[str]) -> None:
    db.executemany("REPLACE INTO ledger_reverts VALUES (?)", ((each,) for each in commits))


def _where(selection: Selection) -> tuple[str, list[object]]:
    conditions = ["is_managed <= ?", *(_CONDITIONS[axis] for axis, _ in selection.conditions)]
    values = (as_json(wanted) for _, wanted in selection.conditions)
    return " AND ".join(conditions), [selection.with_managed, *values]
