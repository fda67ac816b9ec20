"""POST /sessions/{session_id}/handoff"""

from attrs import frozen
from klein import Klein

from mjolnir.api.control.prompts import NoFields
from mjolnir.sessions.conversation.terminal_handoffs import Handoffs, NativeCommand
from mjolnir.sessions.registry import Registry
from mjolnir.web.handlers import typed


@frozen
class HandoffResource:
    app = Klein()

    _registry: Registry
    _handoffs: Handoffs

    @app.route("/sessions/<session_id>/handoff", methods=["POST"])
    @typed()
    async def hand_off(self, session_id: str, body: NoFields) -> NativeCommand:
        """Stop the agent until a restart, and get the command that continues it in a terminal."""
        return await self._handoffs.hand_off(await self._registry.find(session_id))
