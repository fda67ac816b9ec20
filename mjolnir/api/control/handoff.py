"""POST /sessions/{session_id}/handoff"""

from attrs import frozen

from mjolnir.api.control.prompts import NoFields
from mjolnir.sessions.handoffs import Handoffs, NativeCommand
from mjolnir.sessions.registry import Registry
from mjolnir.web.routes import route


@frozen
class HandoffResource:
    _registry: Registry
    _handoffs: Handoffs

    @route("POST", "/sessions/<session_id>/handoff")
    async def hand_off(self, session_id: str, body: NoFields) -> NativeCommand:
        """Stop the agent until a restart, and get the command that continues it in a terminal."""
        return await self._handoffs.hand_off(await self._registry.find(session_id))
