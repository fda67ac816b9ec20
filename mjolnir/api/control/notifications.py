"""POST /notify/test"""

from attrs import frozen
from klein import Klein

from mjolnir.notify.notifier import Notifier
from mjolnir.notify.routes import Deliveries
from mjolnir.web.handlers import typed


@frozen
class NotificationsResource:
    app = Klein()

    _notifier: Notifier

    @app.route("/notify/test", methods=["POST"])
    @typed()
    async def test(self) -> Deliveries:
        """Send a test notification to every webhook, command and browser, and say how each went."""
        return Deliveries(await self._notifier.test())
