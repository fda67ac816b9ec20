"""GET /api/v1/history"""

from attrs import frozen
from klein import Klein

from mjolnir.ledger.history.query import ChartQuery
from mjolnir.ledger.history.service import Charts
from mjolnir.monitor.boundaries import Grants
from mjolnir.monitor.consent.permissions import MANAGED_SESSIONS
from mjolnir.protocol.frames import Json
from mjolnir.web.handlers import typed


@frozen
class MonitorHistoryResource:
    app = Klein()

    _history: Charts
    _grants: Grants

    @app.route("/api/v1/history", methods=["GET"])
    @typed()
    async def history(self, query: ChartQuery) -> Json:
        """Draw a chart. Managed sessions are in it only with consent."""
        return await self._history.chart(query, self._grants.is_granted(*MANAGED_SESSIONS))
