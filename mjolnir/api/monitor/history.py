"""GET /api/v1/history"""

from attrs import frozen
from klein import Klein

from mjolnir.ledger.history.query import HistoryQuery
from mjolnir.ledger.history.service import History
from mjolnir.monitor.boundaries import Grants
from mjolnir.monitor.consent.catalogue import MANAGED_SESSIONS
from mjolnir.web.handlers import typed
from mjolnir.worker.wire import Json


@frozen
class MonitorHistoryResource:
    app = Klein()

    _history: History
    _grants: Grants

    @app.route("/api/v1/history", methods=["GET"])
    @typed()
    async def history(self, query: HistoryQuery) -> Json:
        """Draw a chart. Managed sessions are in it only with consent."""
        return await self._history.chart(query, self._grants.is_granted(*MANAGED_SESSIONS))
