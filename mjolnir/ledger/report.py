"""Spend by day, week, month, project, model or session."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta, tzinfo

from attrs import evolve, frozen

from mjolnir.ledger.service import Ledger
from mjolnir.model.errors import Conflict, Invalid, NotFound
from mjolnir.model.spend import Axis, Period, Selection, Sums
from mjolnir.shapes.spending import By
from mjolnir.store.database import Database
from mjolnir.store.ledger import spend
from mjolnir.zones import day_of, midnight

_AXES: dict[By, Axis] = {"project": "project", "model": "model", "session": "session"}


@frozen
class Line:
    key: str
    sums: Sums
    models: tuple[str, ...]
    unpriced_models: tuple[str, ...]

    @classmethod
    def of(cls, key: str, parts: list[tuple[str, Sums]]) -> "Line":
        models = sorted({model for model, _ in parts})
        unpriced = sorted({model for model, sums in parts if sums.unpriced_tokens})
        return cls(key, Sums.of(sums for _, sums in parts), tuple(models), tuple(unpriced))


@frozen
class CostReports:
    _database: Database
    _ledger: Ledger

    async def lines(
        self, by: By, since: date | None, until: date | None, zone: tzinfo, selection: Selection
    ) -> tuple[list[Line], Line]:
        """And their total. Both days are included. Times are in order, the rest dearest first."""
        if since and until and since > until:
            raise Invalid("`since` is after `until`")
        await self._ledger.settle()
        extent = await self._database.read(spend.extent)
        if extent is None:
            return [], Line.of("total", [])
        first = max(since or date.min, day_of(extent[0], zone))
        last = min(until or date.max, day_of(extent[1], zone))
        periods = dict(_periods(by, first, last, zone))
        axes: tuple[Axis, ...] = (_AXES[by], "model") if by in _AXES else ("model",)
        cells = await self._ledger.cells(list(periods.values()), axes, selection)
        names, parts = list(periods), defaultdict(list)
        for period, labels, sums in cells:
            parts[labels[0] if by in _AXES else names[period]].append((labels[-1], sums))
        lines = [Line.of(key, each) for key, each in parts.items()]
        if by in _AXES:
            lines.sort(key=lambda line: (-line.sums.cost, -line.sums.tokens))
        return lines, Line.of("total", [(cell.labels[-1], cell.sums) for cell in cells])

    async def of_session(self, selection: Selection, prefix: str, must_exist: bool) -> Selection:
        """A destroyed or a watched session is known here, though not to the control API."""
        await self._ledger.settle()
        found = await self._database.read(spend.sessions_starting_with, prefix)
        if must_exist and not found:
            raise NotFound(f"no session whose id starts with {prefix!r} has spent anything")
        if len(found) > 1 and prefix not in found:
            raise Conflict(f"{prefix} is the start of {len(found)} session ids")
        wanted = found if len(found) == 1 else (prefix,)
        return evolve(selection, conditions=(*selection.conditions, ("session", wanted)))


def _periods(by: By, first: date, last: date, zone: tzinfo) -> Iterator[tuple[str, Period]]:
    """A week is named by its Monday."""
    while first <= last:
        match by:
            case "day":
                name, following = first.isoformat(), first + timedelta(1)
            case "week":
                monday = first - timedelta(first.weekday())
                name, following = monday.isoformat(), monday + timedelta(7)
            case "month":
                name = first.isoformat()[:7]
                following = (first.replace(day=28) + timedelta(4)).replace(day=1)
            case _:
                name, following = "", date.max
        following = min(following, last + timedelta(1))
        yield name, (midnight(first, zone), midnight(following, zone))
        first = following
