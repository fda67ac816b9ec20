"""Routes that list a session's queued prompts, and edit or cancel them."""

from attrs import frozen
from klein import Klein

from mjolnir.sessions.conversation.queue import PromptQueue
from mjolnir.sessions.registry import Registry
from mjolnir.shapes import validators
from mjolnir.shapes.prompts import Accepted, CommandRequest, PromptEdit, QueueList
from mjolnir.web.handlers import typed


@frozen
class QueueResource:
    app = Klein()

    _registry: Registry
    _queue: PromptQueue

    @app.route("/sessions/<session_id>/queued-prompts", methods=["GET"])
    @typed()
    async def list(self, session_id: str) -> QueueList:
        """List the prompts that wait for their turn, the next to run first."""
        return QueueList(tuple(await self._queue.of(await self._registry.find(session_id))))

    @app.route("/sessions/<session_id>/queued-prompts/<int:turn_id>", methods=["PATCH"])
    @typed(status=204, limit=validators.PROMPT_BODY_BYTES)
    async def edit(self, session_id: str, turn_id: int, body: PromptEdit) -> None:
        """Change a queued prompt's text. It keeps its place and its turn id."""
        await self._queue.edit(await self._registry.find(session_id), turn_id, body.text)

    @app.route("/sessions/<session_id>/queued-prompts/<int:turn_id>", methods=["DELETE"])
    @typed(status=204)
    async def remove(self, session_id: str, turn_id: int) -> None:
        """Cancel one queued prompt. One that has begun is refused, and goes on."""
        await self._queue.remove(await self._registry.find(session_id), turn_id)

    @app.route("/sessions/<session_id>/queued-prompts/clear", methods=["POST"])
    @typed(status=202)
    async def clear_queue(self, session_id: str, body: CommandRequest) -> Accepted:
        """Cancel every queued prompt. The running turn goes on."""
        session = await self._registry.find(session_id)
        return Accepted(await self._queue.clear(session, body.command_id))
