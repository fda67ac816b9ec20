"""Routes that give a session a message, an outside event or the answer to its question."""

from uuid import uuid4

from attrs import frozen
from klein import Klein
from twisted.web.server import Request

from mjolnir.api.control.attachments import files_of
from mjolnir.api.control.session_guard import sender_of
from mjolnir.concurrency import InThread
from mjolnir.model.errors import Conflict, Invalid, NotFound
from mjolnir.model.mail import from_outside, from_peer, mail_id
from mjolnir.protocol import Json
from mjolnir.sessions.conversation.answers import Answers
from mjolnir.sessions.conversation.prompts import Prompts
from mjolnir.sessions.registry import Registry
from mjolnir.shapes import validators
from mjolnir.shapes.annotations import unread
from mjolnir.shapes.attachments import BODY_BYTES
from mjolnir.shapes.prompts import Answer, EventReply, EventRequest, MessageReply, MessageRequest
from mjolnir.shapes.worker_reports import Elicitation
from mjolnir.web.handlers import typed


@frozen
class MessagesResource:
    app = Klein()

    _registry: Registry
    _prompts: Prompts
    _in_thread: InThread

    @app.route("/sessions/<session_id>/message", methods=["POST"])
    @typed(status=202, limit=BODY_BYTES)
    async def message(
        self, request: Request, session_id: str, body: MessageRequest
    ) -> MessageReply:
        """Send the user's prompt or, with a sender, put a peer's message in the mailbox."""
        session = await self._registry.find(session_id)
        files = await files_of(self._in_thread, body.attachments)
        if (sender_id := sender_of(request, body.sender_session_id)) is None:
            turn_id = await self._prompts.send(session, body.text, body.request_id, files=files)
            return MessageReply(session.id, "turn", turn_id)
        try:
            sender = await self._registry.find(sender_id)
        except NotFound:
            raise NotFound(f"the sender {sender_id!r} is not a session") from None
        if sender is session:
            raise Invalid("a session cannot send a message to itself")
        if sender.record.parent_id is not None:
            raise Invalid("the sender must be a top-level session; a sub-agent has `send_message`")
        if session.record.parent_id not in (None, sender.id):
            raise Conflict("that is another session's sub-agent")
        identity = mail_id("message", sender.id, body.request_id or uuid4().hex)
        await self._prompts.mail(
            session, identity, from_peer(sender.record, body.text), wake=True, files=files
        )
        return MessageReply(session.id, "mailbox")

    @app.route("/sessions/<session_id>/events", methods=["POST"])
    @typed(status=202, limit=validators.PROMPT_BODY_BYTES)
    async def event(self, session_id: str, body: EventRequest) -> EventReply:
        """Put an untrusted event in the mailbox. One whose key has been seen before is dropped."""
        session, key = await self._registry.find(session_id), body.key or uuid4().hex
        identity = mail_id("event", key)
        if not await self._prompts.has_accepted(session, identity):
            await self._prompts.mail(
                session, identity, from_outside(key, body.text), wake=body.wake
            )
        return EventReply(session.id, key)


@frozen
class ElicitationsResource:
    app = Klein()

    _registry: Registry
    _answers: Answers

    @app.route("/sessions/<session_id>/elicitations", methods=["GET"])
    @typed()
    async def pending(self, session_id: str) -> tuple[Elicitation, ...]:
        """List the requests that the agent is waiting to have answered."""
        session = (await self._registry.find(session_id)).snapshot
        return tuple(unread(session.pending_elicitations))

    @app.route("/sessions/<session_id>/elicitations/<request_id>", methods=["POST"])
    @typed(status=202)
    async def respond(self, session_id: str, request_id: str, body: Answer) -> None:
        """Answer a request. The answer is checked against it first, and is never stored."""
        answer: Json = {"action": body.action}
        if body.content is not None:
            answer["content"] = body.content
        await self._answers.give(await self._registry.find(session_id), request_id, answer)
