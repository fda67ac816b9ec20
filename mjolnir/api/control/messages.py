"""Messages from the user or from another session, and events from outside."""

from typing import Literal
from uuid import uuid4

from attrs import field, frozen
from klein import Klein
from twisted.web.server import Request

from mjolnir.api.control import validators
from mjolnir.api.control.session_guard import sender_of
from mjolnir.model.errors import Conflict, Invalid, NotFound
from mjolnir.model.mail import from_outside, from_peer, mail_id
from mjolnir.sessions.conversation.prompts import Prompts
from mjolnir.sessions.registry import Registry
from mjolnir.web.handlers import typed


@frozen
class MessageRequest:
    """Repeating a `request_id` sends nothing new."""

    text: str = field(validator=validators.prompt_text)
    request_id: str | None = field(default=None, validator=validators.command_id)
    sender_session_id: str | None = None


@frozen
class MessageReply:
    session_id: str
    via: Literal["turn", "mailbox"]
    turn_id: int | None = None


@frozen
class EventRequest:
    """With `wake`, an idle agent is given a turn for it."""

    text: str = field(validator=validators.prompt_text)
    key: str | None = field(default=None, validator=validators.command_id)
    wake: bool = False


@frozen
class EventReply:
    session_id: str
    key: str


@frozen
class MessagesResource:
    app = Klein()

    _registry: Registry
    _prompts: Prompts

    @app.route("/sessions/<session_id>/message", methods=["POST"])
    @typed(status=202, limit=validators.PROMPT_BODY_BYTES)
    async def message(
        self, request: Request, session_id: str, body: MessageRequest
    ) -> MessageReply:
        """Send the user's prompt or, with a sender, put a peer's message in the mailbox."""
        session = await self._registry.find(session_id)
        if (sender_id := sender_of(request, body.sender_session_id)) is None:
            turn_id = await self._prompts.send(session, body.text, body.request_id)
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
        await self._prompts.mail(session, identity, from_peer(sender.record, body.text), wake=True)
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
