"""Choosing between entries, quarter-hour sums and daily sums to answer a query."""

from collections.abc import Callable, Sequence
from datetime import tzinfo
from sqlite3 import Connection

from mjolnir.model.spend import QUARTER, Axis, Cell, Period, Selection
from mjolnir.store.ledger import spend
from mjolnir.zones import day_of, day_span


def read_cells(
    db: Connection,
    zone: tzinfo,
    periods: Sequence[Period],
    axes: Sequence[Axis],
    selection: Selection,
) -> list[Cell]:
    edges = {edge for period in periods for edge in period}

    def fits(row_at: Callable[[int], Period]) -> bool:
        """An edge may cut a row if nothing follows it there, as is usual of the present moment."""
        return all(
            edge == row[0] or (edge == periods[-1][1] and not spend.has_entries(db, (edge, row[1])))
            for edge in edges
            for row in [row_at(edge)]
        )

    grain: spend.Grain = "entries"
    is_by_session = "session" in axes or selection.needs_sessions
    if not is_by_session and fits(lambda at: day_span(day_of(at, zone), zone)):
        grain = "days"
    elif fits(lambda at: (at - at % QUARTER, at - at % QUARTER + QUARTER)):
        grain = "quarters"
    return spend.cells(db, grain, periods, axes, selection)
