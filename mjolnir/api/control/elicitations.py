"""An agent's questions and permission requests."""

from typing import Literal

from attrs import frozen
from klein import Klein

from mjolnir.api.control.shapes import ElicitationJson
from mjolnir.protocol.frames import Json
from mjolnir.sessions.conversation.prompts import Prompts
from mjolnir.sessions.registry import Registry
from mjolnir.web.handlers import typed


@frozen
class Answer:
    """`content` goes with `accept`, and maps each field's `id` to its value."""

    action: Literal["accept", "decline", "cancel"]
    content: Json | None = None


@frozen
class ElicitationsResource:
    app = Klein()

    _registry: Registry
    _prompts: Prompts

    @app.route("/sessions/<session_id>/elicitations", methods=["GET"])
    @typed()
    async def pending(self, session_id: str) -> tuple[ElicitationJson, ...]:
        """List the requests that the agent is waiting to have answered."""
        return (await self._registry.find(session_id)).snapshot.pending_elicitations

    @app.route("/sessions/<session_id>/elicitations/<request_id>", methods=["POST"])
    @typed(status=202)
    async def respond(self, session_id: str, request_id: str, body: Answer) -> None:
        """Answer a request. The answer is checked against it first, and is never stored."""
        answer: Json = {"action": body.action}
        if body.content is not None:
            answer["content"] = body.content
        await self._prompts.respond(await self._registry.find(session_id), request_id, answer)
