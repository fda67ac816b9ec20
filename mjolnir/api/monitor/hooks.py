"""Agents' hooks, on the monitor's listeners."""

from attrs import frozen
from klein import Klein

from mjolnir.monitor.hooks.service import MAX_PAYLOAD_BYTES, HookService
from mjolnir.web.handlers import typed


@frozen
class MonitorHooksResource:
    app = Klein()

    _hook_service: HookService

    @app.route("/api/v1/hooks/<path:receiver>", methods=["POST"])
    @typed(limit=MAX_PAYLOAD_BYTES)
    async def hook(self, receiver: str, body: bytes) -> None:
        await self._hook_service.receive(receiver, body)
