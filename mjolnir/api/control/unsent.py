"""The routes under /sessions/{id}/unsent-prompts."""

from attrs import frozen
from klein import Klein

from mjolnir.api.control.prompts import Accepted
from mjolnir.model.session import UnsentPrompt
from mjolnir.sessions.conversation.unsent_prompts import UnsentPrompts
from mjolnir.sessions.registry import Registry
from mjolnir.web.handlers import typed


@frozen
class UnsentList:
    prompts: tuple[UnsentPrompt, ...]


@frozen
class UnsentChoice:
    id: str


@frozen
class UnsentResource:
    app = Klein()

    _registry: Registry
    _unsent: UnsentPrompts

    @app.route("/sessions/<session_id>/unsent-prompts", methods=["GET"])
    @typed()
    async def list(self, session_id: str) -> UnsentList:
        """List the prompts that were accepted and did not reach the agent, the oldest first."""
        return UnsentList(tuple(await self._unsent.of(await self._registry.find(session_id))))

    @app.route("/sessions/<session_id>/unsent-prompts/send", methods=["POST"])
    @typed(status=202)
    async def send(self, session_id: str, body: UnsentChoice) -> Accepted:
        """Queue an unsent prompt again, and take it off the list."""
        return Accepted(await self._unsent.send(await self._registry.find(session_id), body.id))

    @app.route("/sessions/<session_id>/unsent-prompts/discard", methods=["POST"])
    @typed(status=204)
    async def discard(self, session_id: str, body: UnsentChoice) -> None:
        """Take an unsent prompt off the list."""
        await self._unsent.discard(await self._registry.find(session_id), body.id)
