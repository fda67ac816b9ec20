"""Where `mj hook-post` delivers, since no other user can stand in for the local socket."""

from attrs import frozen
from klein import Klein

from mjolnir.monitor.hooks.service import MAX_PAYLOAD_BYTES, HookService
from mjolnir.web.handlers import typed


@frozen
class HooksResource:
    app = Klein()

    _hook_service: HookService

    @app.route("/hooks/<agent>", methods=["POST"])
    @typed(limit=MAX_PAYLOAD_BYTES)
    async def hook(self, agent: str, body: bytes) -> None:
        """Take the JSON of a watched agent's hook. Without consent it is dropped."""
        await self._hook_service.receive(agent, body)

    @app.route("/hooks/<agent>/statusline", methods=["POST"])
    @typed(limit=MAX_PAYLOAD_BYTES)
    async def statusline(self, agent: str, body: bytes) -> None:
        """Take the JSON of Claude Code's status line. Without consent it is dropped."""
        await self._hook_service.receive(f"{agent}/statusline", body)
