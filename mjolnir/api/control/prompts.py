"""Prompting, interrupting and clearing the queue."""

from functools import partial
from typing import Annotated

from attrs import evolve, field, frozen
from klein import Klein
from twisted.internet.interfaces import IReactorTime

from mjolnir.api.control import validators
from mjolnir.api.control.waits import WaitOptions, WaitReply, wait_for
from mjolnir.sessions.conversation.prompts import Prompts
from mjolnir.sessions.conversation.waits import Waits
from mjolnir.sessions.registry import Registry
from mjolnir.web.contract import Status
from mjolnir.web.handlers import typed


@frozen
class PromptRequest:
    """Repeating a `command_id` gives the first turn again. `queue` never joins a running turn.

    The timeout of `wait` includes the time that the prompt takes to be accepted.
    """

    text: str = field(validator=validators.prompt_text)
    command_id: str | None = field(default=None, validator=validators.command_id)
    queue: bool = False
    wait: WaitOptions | None = None


@frozen
class CommandRequest:
    command_id: str | None = field(default=None, validator=validators.command_id)


@frozen
class Accepted:
    turn_id: int


@frozen
class NoFields:
    pass


@frozen
class PromptsResource:
    app = Klein()

    _clock: IReactorTime
    _registry: Registry
    _prompts: Prompts
    _waits: Waits

    @app.route("/sessions/<session_id>/prompt", methods=["POST"])
    @typed(status=202, limit=validators.PROMPT_BODY_BYTES)
    async def prompt(
        self, session_id: str, body: PromptRequest
    ) -> Accepted | Annotated[WaitReply, Status(200)]:
        """Send a prompt. With `wait`, go on to wait for its turn, and answer 200 as that does."""
        session = await self._registry.find(session_id)
        send = partial(self._prompts.send, session, body.text, body.command_id, queue=body.queue)
        if body.wait is None:
            return Accepted(await send())
        began, seconds = self._clock.seconds(), body.wait.timeout_secs
        turn_id = await send(seconds=seconds)
        left = max(1, seconds - int(self._clock.seconds() - began))
        return await wait_for(self._waits, session, turn_id, evolve(body.wait, timeout_secs=left))

    @app.route("/sessions/<session_id>/interrupt-turn", methods=["POST"])
    @typed(status=202)
    async def interrupt(self, session_id: str, body: NoFields) -> None:
        """Cancel the running turn, and withdraw any prompt that is held for a starting session."""
        await self._prompts.interrupt(await self._registry.find(session_id))

    @app.route("/sessions/<session_id>/queued-prompts/clear", methods=["POST"])
    @typed(status=202)
    async def clear_queue(self, session_id: str, body: CommandRequest) -> Accepted:
        """Cancel every queued prompt. The running turn goes on."""
        session = await self._registry.find(session_id)
        return Accepted(await self._prompts.clear_queue(session, body.command_id))
