"""A blocking WebSocket client for tests."""

import json
import socket
from collections import deque
from urllib.parse import urlsplit

from wsproto import ConnectionType, WSConnection
from wsproto.events import CloseConnection, RejectConnection, Request, TextMessage

from tests.support.http_client import TIMEOUT


class WebSocketClient:
    """`status` is that of the handshake. Iterating gives JSON messages, until `close_code`."""

    def __init__(self, url, headers=None, receive_buffer=None):
        parts = urlsplit(url)
        self.socket = socket.socket()
        self.socket.settimeout(TIMEOUT)
        if receive_buffer:
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
        self.socket.connect((parts.hostname, parts.port))
        self.close_code = None
        self._connection = WSConnection(ConnectionType.CLIENT)
        self._events = deque()
        headers = dict(headers or {})
        host = headers.pop("Host", parts.netloc)
        self.send(Request(host, parts.path, extra_headers=list(headers.items())))
        answer = self._next_event()
        self.status = answer.status_code if isinstance(answer, RejectConnection) else 101

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.socket.close()

    def __iter__(self):
        return self

    def __next__(self):
        text = ""
        while not isinstance(event := self._next_event(), CloseConnection):
            if isinstance(event, TextMessage):
                text += event.data
                if event.message_finished:
                    return json.loads(text)
        self.close_code = event.code
        raise StopIteration

    def send(self, event):
        self.socket.sendall(self._connection.send(event))

    def until(self, wanted):
        """The messages up to and including the first that `wanted` accepts."""
        seen = []
        for message in self:
            seen.append(message)
            if wanted(message):
                return seen
        raise AssertionError(f"the stream ended after {seen}")

    def _next_event(self):
        while not self._events:
            try:
                data = self.socket.recv(2**16)
            except ConnectionResetError:
                data = b""
            self._connection.receive_data(data or None)
            self._events.extend(self._connection.events())
        return self._events.popleft()
