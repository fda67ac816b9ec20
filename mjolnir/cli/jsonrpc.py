"""Serving JSON-RPC on standard input and output, for the program that started `mj`."""

import os
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress

import click

from mjolnir.cli.display.output import note, one_line
from mjolnir.client.errors import ClientError, Refused
from mjolnir.client.json_object import given
from mjolnir.protocol import Json, jsonrpc
from mjolnir.protocol.frames import encode
from mjolnir.protocol.json_values import parse_object

# A method is called in the order of arrival and must not block. It returns its result, or else
# the work that gives it, which is run in a thread.
Work = Callable[[], Json]
Method = Callable[[Json], Json | Work]

_PARSE_ERROR = -32700
_READ_BYTES = 2**16


class RpcError(Exception):
    def __init__(self, code: int, message: str, data: Json | None = None) -> None:
        super().__init__(message)
        self.body = given(code=code, message=message, data=data)


def invalid(message: str) -> RpcError:
    return RpcError(jsonrpc.INVALID_PARAMS, message)


def in_background(work: Callable[[], object]) -> None:
    threading.Thread(target=work, daemon=True).start()


class Stdio:
    """Any thread may send through `peer`."""

    def __init__(self) -> None:
        self.peer = jsonrpc.RpcPeer(self, self._write, self._complain)
        self._methods: Mapping[str, Method] = {}
        self._writing = threading.Lock()

    def serve(self, methods: Mapping[str, Method]) -> None:
        """Until the input ends."""
        self._methods = methods
        while data := os.read(sys.stdin.fileno(), _READ_BYTES):
            self.peer.feed(data)

    def notified(self, method: str, params: Json) -> None:
        if method in self._methods:
            self._carry_out(None, lambda: self._methods[method](params))

    def requested(self, request_id: jsonrpc.RequestId, method: str, params: Json) -> None:
        if method in self._methods:
            self._carry_out(request_id, lambda: self._methods[method](params))
        else:
            self.peer.refuse(request_id, jsonrpc.METHOD_NOT_FOUND, f"there is no method {method!r}")

    def unreadable(self, problem: str) -> None:
        self._refuse(None, RpcError(_PARSE_ERROR, f"could not read {problem}"))

    def _refuse(self, request_id: jsonrpc.RequestId | None, error: RpcError) -> None:
        self._write(encode({"jsonrpc": "2.0", "id": request_id, "error": error.body}))

    def _carry_out(
        self, request_id: jsonrpc.RequestId | None, step: Callable[[], Json | Work]
    ) -> None:
        try:
            result = step()
        except Exception as error:
            refusal = _explained(error)
            if request_id is None:
                note(str(refusal))
            else:
                self._refuse(request_id, refusal)
            return
        if callable(result):
            in_background(lambda: self._carry_out(request_id, result))
        elif request_id is not None:
            self.peer.answer(request_id, result)

    def _complain(self, lines: str) -> None:
        note(f"Not a request, nor an answer to one: {one_line(lines)}")
        if parse_object(lines.encode()) is None:
            self.unreadable("a line that is not a JSON object")

    def _write(self, data: bytes) -> None:
        rest = memoryview(data)
        # A client that has gone has closed our input too, which ends the serving.
        with self._writing, suppress(ConnectionError):
            while rest:
                rest = rest[os.write(sys.stdout.fileno(), rest) :]


def _explained(error: Exception) -> RpcError:
    if isinstance(error, RpcError):
        return error
    if isinstance(error, Refused) and error.status in (400, 404):
        return invalid(str(error))
    if not isinstance(error, ClientError | click.ClickException):
        traceback.print_exception(error)
    return RpcError(jsonrpc.INTERNAL_ERROR, str(error))
