"""The requests that an agent has open: questions for the user, and permissions."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mjolnir.protocol import Json, jsonrpc
from mjolnir.protocol.frames import WireError
from mjolnir.protocol.launch import Launch
from mjolnir.worker.journal.writer import Journal
from mjolnir.worker.questions.answers import in_words, option_of_kind, result_for
from mjolnir.worker.questions.forms import CHOICE, form_request, permission_request

MAX_OPEN = 64

METHODS: dict[str, Callable[[str, Json], Json]] = {
    "elicitation/create": form_request,
    "session/request_permission": permission_request,
}

_CHECK_CPU_SECONDS = 1.0


class OpenQuestions:
    def __init__(self, journal: Journal, peer: jsonrpc.RpcPeer, launch: Launch) -> None:
        self._journal = journal
        self._peer = peer
        self._unconstrained = launch["unconstrained"]
        self._read_only = launch.get("read_only", False)
        self._open: dict[str, jsonrpc.RequestId] = {}

    def ask(self, request_id: jsonrpc.RequestId, method: str, params: Json, unwanted: bool) -> None:
        """Put a request to the user. It is `unwanted` when its work is being cancelled."""
        try:
            if len(self._open) >= MAX_OPEN:
                raise WireError("refused", f"{MAX_OPEN} others are waiting")
            request = METHODS[method](os.urandom(8).hex(), params)
        except WireError as error:
            self._journal.append(
                {"type": "notice", "text": f"The agent's question was refused: {error}."}
            )
            self._peer.refuse(request_id, jsonrpc.INVALID_PARAMS, f"Refused: {error}.")
            return
        if unwanted:
            self._peer.answer(request_id, result_for(request, "cancel"))
        elif self._read_only:
            self._peer.answer(request_id, result_for(request, "decline"))
        elif (grant := self._grant(request)) is not None:
            self._peer.answer(request_id, result_for(request, "accept", {CHOICE: grant}))
        else:
            self._journal.append({"type": "asked", "request": request})
            self._open[request["id"]] = request_id

    def respond(self, elicitation_id: str, action: object, content: object) -> None:
        request = self._journal.state.elicitations[elicitation_id]
        with _limited_check():
            result = result_for(request, action, content)
        answer = in_words(request, result) if action == "accept" else ""
        with self._journal.transaction():
            self._journal.append(
                {
                    "type": "answered",
                    "elicitation_id": elicitation_id,
                    "action": action,
                    "answer": answer,
                }
            )
        self._peer.answer(self._open.pop(elicitation_id), result)

    def withdraw(self, request_id: object) -> None:
        """The agent no longer wants an answer, though its request must still be closed."""
        for elicitation_id in [key for key, each in self._open.items() if each == request_id]:
            self._peer.refuse(self._clear(elicitation_id), jsonrpc.REQUEST_CANCELLED, "Cancelled.")

    def cancel_all(self) -> None:
        for elicitation_id in list(self._open):
            result = result_for(self._journal.state.elicitations[elicitation_id], "cancel")
            self._peer.answer(self._clear(elicitation_id), result)

    def _clear(self, elicitation_id: str) -> jsonrpc.RequestId:
        self._journal.append(
            {"type": "answered", "elicitation_id": elicitation_id, "action": "cleared"}
        )
        return self._open.pop(elicitation_id)

    def _grant(self, request: Json) -> str | None:
        if self._unconstrained and "tool_permission" in request:
            return option_of_kind(request, "allow_once") or option_of_kind(request, "allow_always")
        return None


@contextmanager
def _limited_check() -> Iterator[None]:
    """An agent's pattern can backtrack for ever, and only a signal interrupts `re`."""

    def give_up(signum: int, frame: object) -> None:
        raise WireError("invalid", "The answer takes too long to match the field's pattern.")

    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, _CHECK_CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
