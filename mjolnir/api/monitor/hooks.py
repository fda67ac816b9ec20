"""Agents' hooks, on the monitor's listeners."""

from attrs import frozen

from mjolnir.monitor.hooks.reception import MAX_PAYLOAD_BYTES, Reception
from mjolnir.web.routes import route


@frozen
class MonitorHooksResource:
    _reception: Reception

    @route("POST", "/api/v1/hooks/<path:receiver>", limit=MAX_PAYLOAD_BYTES)
    async def hook(self, receiver: str, body: bytes) -> None:
        await self._reception.receive(receiver, body)
