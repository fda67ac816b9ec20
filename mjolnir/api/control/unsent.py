"""The routes under /sessions/{id}/unsent-prompts."""

from attrs import frozen

from mjolnir.api.control.prompts import Accepted
from mjolnir.model.session import UnsentPrompt
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.unsent import UnsentPrompts
from mjolnir.web.routes import route


@frozen
class UnsentList:
    prompts: tuple[UnsentPrompt, ...]


@frozen
class UnsentChoice:
    id: str


@frozen
class UnsentResource:
    _registry: Registry
    _unsent: UnsentPrompts

    @route("GET", "/sessions/<session_id>/unsent-prompts")
    async def list(self, session_id: str) -> UnsentList:
        """List the prompts that were accepted and did not reach the agent, the oldest first."""
        return UnsentList(tuple(await self._unsent.of(await self._registry.find(session_id))))

    @route("POST", "/sessions/<session_id>/unsent-prompts/send", status=202)
    async def send(self, session_id: str, body: UnsentChoice) -> Accepted:
        """Queue an unsent prompt again, and take it off the list."""
        return Accepted(await self._unsent.send(await self._registry.find(session_id), body.id))

    @route("POST", "/sessions/<session_id>/unsent-prompts/discard", status=204)
    async def discard(self, session_id: str, body: UnsentChoice) -> None:
        """Take an unsent prompt off the list."""
        await self._unsent.discard(await self._registry.find(session_id), body.id)
