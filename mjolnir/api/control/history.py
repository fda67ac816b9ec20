"""GET /history"""

from attrs import frozen
from klein import Klein

from mjolnir.ledger.history.query import HistoryQuery
from mjolnir.ledger.history.service import History
from mjolnir.web.handlers import typed
from mjolnir.worker.wire import Json


@frozen
class HistoryResource:
    app = Klein()

    _history: History

    @app.route("/history", methods=["GET"])
    @typed()
    async def history(self, query: HistoryQuery) -> Json:
        """Draw a chart of spend or activity, over managed and watched sessions alike."""
        return await self._history.chart(query, with_managed=True)
