"""GET /history"""

from attrs import frozen

from mjolnir.ledger.history.query import HistoryQuery
from mjolnir.ledger.history.service import History
from mjolnir.web.routes import route
from mjolnir.worker.wire import Json


@frozen
class HistoryResource:
    _history: History

    @route("GET", "/history")
    async def history(self, query: HistoryQuery) -> Json:
        """Draw a chart of spend or activity, over managed and watched sessions alike."""
        return await self._history.chart(query, with_managed=True)
