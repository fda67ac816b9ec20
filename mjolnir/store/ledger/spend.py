"""Reading sums of spend."""

from collections.abc import Iterable, Sequence
from sqlite3 import Connection
from typing import Literal

from mjolnir.model.spend import Axis, Cell, Period, Selection, Sums
from mjolnir.store.ledger.entries import SUMS, WITH_ACCOUNTS, WITHIN_PERIODS, as_json

Grain = Literal["entries", "quarters", "days"]

_IN_WORKSPACE = (
    "SELECT noted.id FROM ledger_sessions noted LEFT JOIN sessions USING (id) "
    "WHERE coalesce(sessions.workspace_id, noted.workspace_id) = ?"
)


def cells(
    db: Connection,
    grain: Grain,
    periods: Sequence[Period],
    axes: Sequence[Axis],
    selection: Selection,
) -> list[Cell]:
    """No period may cut a row of this grain. Days have no sessions."""
    conditions, values = ["is_managed <= ?"], [as_json(periods), selection.with_managed]
    for axis, wanted in selection.conditions:
        conditions.append(f"{axis} IN (SELECT value FROM json_each(?))")
        values.append(as_json(wanted))
    if selection.workspace_id is not None:
        conditions.append(f"owner IN ({_IN_WORKSPACE})")
        values.append(selection.workspace_id)
    groups = ", ".join(("place", *axes))
    rows = db.execute(
        f"SELECT {groups}, {SUMS} FROM {WITHIN_PERIODS.format(f'ledger_{grain}')} "
        f"{'' if grain == 'days' else WITH_ACCOUNTS} "
        f"WHERE {' AND '.join(conditions)} GROUP BY {groups} ORDER BY {groups}",
        values,
    )
    first = len(axes) + 1
    return [Cell(row[0], row[1:first], Sums._make(row[first:])) for row in rows]


def extent(db: Connection) -> Period | None:
    """From the first entry to just after the last."""
    [(first, last)] = db.execute(
        "SELECT (SELECT min(at) FROM ledger_entries), (SELECT max(at) FROM ledger_entries)"
    )
    return None if first is None else (first, last + 1)


def has_entries(db: Connection, period: Period) -> bool:
    query = "SELECT 1 FROM ledger_entries WHERE at >= ? AND at < ?"
    return bool(db.execute(query, period).fetchone())


def of_sessions(db: Connection, session_ids: Iterable[str]) -> dict[str, Sums]:
    """Of each that has spent anything, managed or watched, with its agent's own sub-agents."""
    rows = db.execute(
        f"SELECT session, {SUMS} FROM json_each(?) wanted "
        "CROSS JOIN ledger_accounts ON session = wanted.value "
        "CROSS JOIN ledger_quarters ON account = ledger_accounts.id GROUP BY session",
        (as_json(set(session_ids)),),
    )
    return {row[0]: Sums._make(row[1:]) for row in rows}


def sessions_starting_with(db: Connection, prefix: str) -> tuple[str, ...]:
    query = "SELECT DISTINCT session FROM ledger_accounts WHERE substr(session, 1, ?) = ?"
    return tuple(row[0] for row in db.execute(query, (len(prefix), prefix)))


def of_periods(db: Connection, session_id: str, periods: Sequence[Period]) -> list[Sums]:
    """A managed session's spend in each."""
    query = (
        f"SELECT {SUMS} FROM ledger_entries {WITH_ACCOUNTS} WHERE at >= ? AND at < ? AND owner = ?"
    )
    rows = (db.execute(query, (*period, session_id)).fetchone() for period in periods)
    return [Sums._make(each or 0 for each in row) for row in rows]
