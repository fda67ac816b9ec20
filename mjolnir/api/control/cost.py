"""Routes that sum spend, and chart it."""

from contextlib import suppress
from datetime import date

from attrs import frozen
from klein import Klein
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import within
from mjolnir.ledger.history.query import ChartQuery
from mjolnir.ledger.history.service import Charts
from mjolnir.ledger.report import CostReports, Line
from mjolnir.model.errors import Invalid
from mjolnir.model.spend import DOLLAR, Axis, Selection
from mjolnir.monitor.spending.backfill import Backfill
from mjolnir.protocol import Json
from mjolnir.shapes.spending import CostQuery, CostReport, CostRow
from mjolnir.web.handlers import typed
from mjolnir.wiki.service import Wiki
from mjolnir.zones import zone_named

_LONGEST_WAIT_MS = 60_000


def cost_row(line: Line) -> CostRow:
    sums = line.sums
    dollars = None if sums.unpriced_tokens and not sums.cost else sums.cost / DOLLAR
    counts = (*sums.counts, sums.tokens, sums.unpriced_tokens)
    return CostRow(line.key, dollars, sums.cost, *counts, line.models, line.unpriced_models)


@frozen
class CostResource:
    app = Klein()

    _clock: IReactorTime
    _reports: CostReports
    _backfill: Backfill
    _zone_name: str

    @app.route("/cost", methods=["GET"])
    @typed()
    async def cost(self, query: CostQuery) -> CostReport:
        """Sum what managed and watched sessions have spent.

        `since` and `until` are days, both included, in `timezone` or else the daemon's. `cost_usd`
        is null for a row of which nothing is priced. While old transcripts are still being read,
        `wait_ms` waits up to a minute for the last of them.
        """
        zone_name = query.timezone or self._zone_name
        try:
            zone = zone_named(zone_name)
        except ValueError as error:
            raise Invalid(str(error)) from None
        since, until = _day(query.since, "since"), _day(query.until, "until")
        if query.wait_ms > 0:
            with suppress(TimeoutError):
                seconds = min(query.wait_ms, _LONGEST_WAIT_MS) / 1000
                await within(seconds, self._clock, self._backfill.finished())
        progress = self._backfill.progress
        wanted: dict[Axis, str | None] = {"project": query.project, "model": query.model}
        conditions = tuple((axis, (value,)) for axis, value in wanted.items() if value)
        selection = Selection(conditions, workspace_id=query.workspace_id)
        if query.session:
            selection = await self._reports.of_session(
                selection, query.session, not progress.is_running
            )
        lines, total = await self._reports.lines(query.by, since, until, zone, selection)
        rows = tuple(map(cost_row, lines))
        return CostReport(query.by, zone_name, rows, cost_row(total), progress)


def _day(text: str | None, name: str) -> date | None:
    try:
        return None if text is None else date.fromisoformat(text)
    except ValueError:
        raise Invalid(f"`{name}` must be a day, such as 2026-03-29") from None


@frozen
class HistoryResource:
    app = Klein()

    _history: Charts
    _wiki: Wiki

    @app.route("/history", methods=["GET"])
    @typed()
    async def history(self, query: ChartQuery) -> Json:
        """Draw a chart of spend or activity, over managed and watched sessions alike.

        A chart by session, or of one, also has `titles`, which maps their ids to their titles.
        """
        chart = await self._history.chart(query, with_managed=True)
        axis, _, scoped = (query.scope or "").partition(":")
        ids = {scoped} if axis == "session" else set()
        if chart.get("group") == "session":
            ids |= {point["project"] for point in chart.get("series", ())}
        return chart | {"titles": await self._wiki.titles(sorted(ids))} if ids else chart
