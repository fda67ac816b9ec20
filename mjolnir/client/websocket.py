"""A WebSocket to the daemon that carries a stream of bytes: a terminal, or a connection."""

import json
import select
import socket
import ssl
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from wsproto import ConnectionType, WSConnection, events
from wsproto.utilities import ProtocolError

from mjolnir.client.api import refusal
from mjolnir.client.errors import Disconnected, Refused

PIECE_BYTES = 2**16

_WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class WebSocket:
    def __init__(self, connection: socket.socket, target: str, headers: Mapping[str, str]) -> None:
        self._connection = connection
        self._wire = WSConnection(ConnectionType.CLIENT)
        self._unsent = bytearray()
        # Each descriptor's function is called when it is readable and there is room to send.
        self.sources: dict[int, Callable[[], object]] = {}
        extra = [(k.encode(), v.encode()) for k, v in headers.items() if k != "Host"]
        self._queue(events.Request(headers["Host"], target, extra_headers=extra))
        connection.setblocking(False)

    def close(self) -> None:
        self._connection.close()

    def send(self, message: bytes | str) -> None:
        if isinstance(message, str):
            self._queue(events.TextMessage(message))
        else:
            self._queue(events.BytesMessage(message))

    def follow(self, sink: Callable[[bytes], object]) -> dict[str, Any]:
        """Give `sink` the bytes, starting with none once it is open. Returns its result."""
        status, text, body, is_open = 0, "", b"", False
        while True:
            for event in self._events(self.sources if is_open else {}):
                match event:
                    case events.BytesMessage():
                        is_open = True
                        sink(bytes(event.data))
                    case events.TextMessage():
                        text += event.data
                        if event.message_finished:
                            return _result(json.loads(text))
                    case events.RejectConnection():
                        status = event.status_code
                    case events.RejectData():
                        body += event.data
                        if event.body_finished:
                            raise refusal(status, body)
                    case events.CloseConnection():
                        raise Disconnected("the daemon closed the connection")

    def _queue(self, event: events.Event) -> None:
        self._unsent += self._wire.send(event)

    def _events(self, sources: Mapping[int, Callable[[], object]]) -> Iterator[events.Event]:
        """It never blocks in one direction while the other could go on."""
        own = self._connection.fileno()
        wanted = [own, *sources] if len(self._unsent) < PIECE_BYTES else [own]
        readable, writable, _ = select.select(wanted, [own] if self._unsent else [], [])
        for source in readable:
            if source != own:
                sources[source]()
        try:
            with suppress(*_WOULD_BLOCK):
                if own in readable:
                    self._wire.receive_data(self._connection.recv(PIECE_BYTES) or None)
            # If the daemon has hung up, its last words are still to be read.
            with suppress(*_WOULD_BLOCK, ConnectionError):
                if writable:
                    del self._unsent[: self._connection.send(self._unsent)]
        except (OSError, ProtocolError) as error:
            raise Disconnected(f"lost the connection to the daemon: {error}") from None
        return self._wire.events()


def _result(ending: dict[str, Any]) -> dict[str, Any]:
    if "error" in ending:
        raise Refused(503 if ending["is_temporary"] else 409, ending["error"])
    return ending
