"""GET /history"""

from attrs import frozen
from klein import Klein

from mjolnir.ledger.history.query import ChartQuery
from mjolnir.ledger.history.service import Charts
from mjolnir.protocol.frames import Json
from mjolnir.web.handlers import typed


@frozen
class HistoryResource:
    app = Klein()

    _history: Charts

    @app.route("/history", methods=["GET"])
    @typed()
    async def history(self, query: ChartQuery) -> Json:
        """Draw a chart of spend or activity, over managed and watched sessions alike."""
        return await self._history.chart(query, with_managed=True)
