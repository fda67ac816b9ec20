"""One session as an editor drives it: prompts, cancellation and questions."""

from contextlib import suppress
from dataclasses import dataclass

from mjolnir.cli.acp import questions
from mjolnir.cli.acp.content import prompt_text
from mjolnir.cli.acp.forwarder import UpdateForwarder
from mjolnir.cli.acp.updates import remark
from mjolnir.cli.app import App
from mjolnir.cli.display.outcome import explanation, succeeded
from mjolnir.cli.jsonrpc import RpcError, Work, in_background, invalid
from mjolnir.cli.sessions.following import is_over, last_turn_id
from mjolnir.client.api import Body, new_command_id, route
from mjolnir.client.errors import ClientError, Refused
from mjolnir.client.json_object import read
from mjolnir.client.shapes import (
    Accepted,
    Answer,
    CommandRequest,
    Elicitation,
    Item,
    PromptRequest,
    SessionView,
    WaitReply,
)
from mjolnir.protocol import Json, jsonrpc

_AGENTS_OWN_ENDINGS = ("max_tokens", "max_turn_requests", "refusal")


@dataclass
class _Turn:
    text: str
    is_accepted: bool = False
    has_started: bool = False
    was_continued: bool = False
    is_cancelled: bool = False
    unanswerable: str | None = None


class EditorSession:
    def __init__(
        self, app: App, editor: jsonrpc.RpcPeer, session_id: str, cwd: str, has_forms: bool
    ) -> None:
        self.remarks: list[str] = []  # Kept for the next prompt, when the editor is listening.
        self._editor = editor
        self._id = session_id
        self._cwd = cwd
        self._has_forms = has_forms
        self._daemon = app.new_reconnecting()
        self._turn: _Turn | None = None
        self._asked: set[str] = set()
        stream = app.new_reconnecting()
        self.forwarder = UpdateForwarder(
            stream, session_id, self.send, self._is_news, self._put_questions
        )

    def send(self, update: Json) -> None:
        self._editor.notify("session/update", {"sessionId": self._id, "update": update})

    def prompt(self, blocks: object) -> Work:
        if self._turn is not None:
            raise invalid("this session is still answering a prompt")
        turn = self._turn = _Turn(prompt_text(blocks, self._cwd))

        def work() -> Json:
            try:
                return self._reply(turn, self._take(turn))
            finally:
                self._turn = None

        return work

    def cancel(self) -> Json | Work:
        if (turn := self._turn) is not None:
            turn.is_cancelled = True
            if not turn.is_accepted:
                return {}  # It is interrupted once it has been.
        return lambda: self._interrupt(turn)

    def _take(self, turn: _Turn) -> WaitReply:
        self._put_questions(self.forwarder.follow())
        while self.remarks:
            self.send(remark(self.remarks.pop(0)))
        prompt = PromptRequest(text=turn.text, command_id=new_command_id(), queue=True)
        turn_id = read(self._post("prompt", body=prompt), Accepted).turn_id
        turn.is_accepted = True
        if turn.is_cancelled:
            self._interrupt(turn)
        result = self._wait(turn_id)
        if turn.text.strip() == "/clear":
            return result  # It is not a turn, so the session never shows one.
        session = self.forwarder.until(lambda session: is_over(session, turn_id))
        if turn.was_continued:
            return self._wait(last_turn_id(session))
        return result

    def _wait(self, turn_id: int | None) -> WaitReply:
        while True:
            result = self._daemon.outcome(self._id, turn_id)
            if result.outcome != "timeout":
                return result

    def _reply(self, turn: _Turn, result: WaitReply) -> Json:
        if turn.unanswerable is not None:
            message = "the turn was interrupted, since this client cannot show the agent's form"
            raise RpcError(jsonrpc.INTERNAL_ERROR, f"{message}: {turn.unanswerable}")
        if turn.is_cancelled or result.outcome == "cancelled":
            return {"stopReason": "cancelled"}
        if succeeded(result):
            return {"stopReason": "end_turn"}
        if result.stop_reason in _AGENTS_OWN_ENDINGS:
            return {"stopReason": result.stop_reason}
        # Not a stop reason: a client such as acpx exits with status 0 after any of those.
        raise RpcError(jsonrpc.INTERNAL_ERROR, explanation(result), {"outcome": result.outcome})

    def _interrupt(self, turn: _Turn | None) -> Json:
        if turn is not None and not turn.has_started:
            self._post("queued-prompts", "clear", body=CommandRequest(command_id=new_command_id()))
        self._post("interrupt-turn", body={})
        return {}

    def _is_news(self, item: Item) -> bool:
        """The editor has its own prompt on the screen already."""
        turn = self._turn
        if turn is None or item.role != "user":
            return True
        if item.body.get("origin") == "continuation":
            turn.was_continued = turn.has_started
        elif not turn.has_started and item.text.strip() == turn.text.strip():
            turn.has_started = True
            return False
        return True

    def _put_questions(self, session: SessionView) -> None:
        for question in session.pending_elicitations:
            turn = self._turn
            if permission := question.tool_permission:
                tool_id = self.forwarder.updates.tool_id(permission.tool_call_id)
                request = questions.permission_request(question, tool_id)
                self._ask(question, "session/request_permission", request)
            elif self._has_forms:
                self._ask(question, "elicitation/create", questions.form_request(question))
            elif turn is not None and turn.unanswerable is None:
                turn.unanswerable = question.message
                self._interrupt(turn)

    def _ask(self, question: Elicitation, method: str, params: Json) -> None:
        def on_reply(reply: jsonrpc.Reply) -> None:
            if reply.error and self._turn is None:
                self._asked.remove(question.id)  # It may be ready to ask during a prompt.
            else:
                answer = questions.answer_from(question, reply.result or {})
                in_background(lambda: self._answer(question.id, answer))

        if question.id not in self._asked:
            self._asked.add(question.id)
            self._editor.request(method, {"sessionId": self._id, **params}, on_reply)

    def _answer(self, question_id: str, answer: Answer) -> None:
        try:
            self._post("elicitations", question_id, body=answer)
        except ClientError as error:
            if isinstance(error, Refused) and error.status == 404:
                return  # It was withdrawn, or answered somewhere else.
            self.send(remark(f"That answer was not taken: {error}"))
            with suppress(ClientError):
                self._post("elicitations", question_id, body=questions.CANCEL)

    def _post(self, *below: str, body: Body) -> bytes:
        return self._daemon.call("POST", route("sessions", self._id, *below), body)
