"""Drawing any chart."""

from collections.abc import Mapping
from sqlite3 import Connection

from twisted.internet.defer import DeferredLock
from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater
from twisted.logger import Logger

from mjolnir.concurrency import InThread, Tasks, uninterrupted
from mjolnir.ledger.git import GitHistory
from mjolnir.ledger.history.autonomy import autonomy_chart
from mjolnir.ledger.history.dora import read_dora
from mjolnir.ledger.history.query import ChartQuery
from mjolnir.ledger.history.series import axes_of, spend_chart
from mjolnir.ledger.history.states import agents_chart, state_chart
from mjolnir.ledger.history.timelines import DAY, MINUTE, Timeline
from mjolnir.ledger.history.yields import newly_reverted, yield_chart
from mjolnir.ledger.service import Ledger
from mjolnir.ledger.sum_levels import read_cells
from mjolnir.model.errors import Failed
from mjolnir.model.spend import Selection
from mjolnir.protocol import Json
from mjolnir.store.database import Database
from mjolnir.store.ledger import accounts, activity
from mjolnir.zones import name_of

_SWEEP_SECONDS = 30 * MINUTE
_SWEPT_SECONDS = 30 * DAY

_log = Logger()


class Charts:
    def __init__(
        self,
        clock: IReactorTime,
        in_thread: InThread,
        database: Database,
        ledger: Ledger,
        git: GitHistory,
    ) -> None:
        self._clock = clock
        self._in_thread = in_thread
        self._database = database
        self._ledger = ledger
        self._git = git
        # However many ask, Git gets one of the daemon's threads.
        self._one_git = DeferredLock()
        self._tasks = Tasks()

    def start(self) -> None:
        self._tasks.start_loop("The sweep for reverts", self._clock, self._sweep_regularly)

    async def stop(self) -> None:
        await self._tasks.stop()

    async def chart(self, query: ChartQuery, with_managed: bool) -> Json:
        now = self._clock.seconds()
        timeline, selection = query.timeline(now, self._ledger.zone), query.selection(with_managed)
        await self._ledger.settle()
        match query.chart:
            case "dora":
                chart = await self._dora((query.project or "").strip(), timeline, with_managed)
            case "yield":
                chart = await self._yield(query, timeline, selection)
            case _:
                chart = await self._database.read(_from_store, query, timeline, selection, now)
        return chart | {"timezone": name_of(timeline.zone), "includes_managed": with_managed}

    async def _dora(self, project: str, timeline: Timeline, with_managed: bool) -> Json:
        directories = await self._database.read(accounts.directories_of, project, with_managed)
        async with self._one_git:
            reading = self._in_thread(read_dora, self._git, project, directories, timeline)
            return await uninterrupted(reading)

    async def _yield(self, query: ChartQuery, timeline: Timeline, selection: Selection) -> Json:
        whole = [(timeline.start * 1000, timeline.end * 1000)]
        cells = await self._ledger.cells(whole, ("project", "session"), selection)
        heads = await self._database.read(activity.heads, 0)
        spenders = {cell.labels[1] for cell in cells} & heads.keys()
        reverted = await self._sweep({session: heads[session] for session in spenders})
        return yield_chart(timeline, cells, query.token_types, reverted)

    async def _sweep(self, heads: Mapping[str, activity.Head]) -> dict[str, bool]:
        """Whether each session's commit is reverted. The answer outlives the repository."""
        async with self._one_git:
            found = await uninterrupted(self._in_thread(newly_reverted, self._git, heads.values()))
        if found:
            await self._database.write(activity.add_reverts, found)
        return {name: bool(h.is_reverted) or h.commit in found for name, h in heads.items()}

    async def _sweep_regularly(self) -> None:
        while True:
            await deferLater(self._clock, _SWEEP_SECONDS)
            since = self._clock.seconds() - _SWEPT_SECONDS
            try:
                await self._sweep(await self._database.read(activity.heads, since))
            except Failed as error:
                _log.warn("The sweep for reverts failed: {error}", error=error)


def _from_store(
    db: Connection, query: ChartQuery, timeline: Timeline, selection: Selection, now: float
) -> Json:
    match query.chart:
        case "agents" | "state":
            draw = agents_chart if query.chart == "agents" else state_chart
            stretches = activity.states(db, timeline.start, int(now) + 1, selection)
            return draw(query, timeline, stretches)
        case "autonomy_projects" | "autonomy_duration":
            spans = activity.spans(db, timeline.start, int(now), selection)
            ever = activity.spans_ever(db, selection.with_managed)
            return autonomy_chart(query, timeline, spans, ever)
    cells = read_cells(db, timeline.zone, timeline.periods, axes_of(query), selection)
    return spend_chart(query, timeline, cells)
