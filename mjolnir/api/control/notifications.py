"""POST /notify/test"""

from attrs import frozen

from mjolnir.notify.notifier import Notifier
from mjolnir.notify.routes import Deliveries
from mjolnir.web.routes import route


@frozen
class NotificationsResource:
    _notifier: Notifier

    @route("POST", "/notify/test")
    async def test(self) -> Deliveries:
        """Send a test notification to every webhook, command and browser, and say how each went."""
        return Deliveries(await self._notifier.test())
