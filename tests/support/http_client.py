"""A blocking HTTP client for tests, over TCP or a Unix socket."""

import http.client
import json
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

from mjolnir.system.unix_socket import socket_address

TIMEOUT = 90


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Event:
    event: str
    data: object
    id: int | None = None


class UnixConnection(http.client.HTTPConnection):
    def __init__(self, path, timeout=TIMEOUT):
        super().__init__("localhost", timeout=timeout)
        self._path = str(path)

    def connect(self):
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        with socket_address(self._path) as address:
            self.sock.connect(address)


def tcp_connection(url, timeout=TIMEOUT):
    return http.client.HTTPConnection(urlsplit(url).netloc, timeout=timeout)


def exchange(connection, method, path, body=None, headers=None):
    """One request, leaving the connection open. A dict or a list is sent as JSON."""
    if isinstance(body, dict | list):
        body = json.dumps(body).encode()
    connection.request(method, path, body, headers or {})
    response = connection.getresponse()
    return Response(response.status, response.headers, response.read())


class EventReader:
    """Iterates over the events of a stream, skipping comments. It owns the connection."""

    def __init__(self, connection, path, headers=None):
        self._connection = connection
        connection.request("GET", path, headers=headers or {})
        self.response = connection.getresponse()
        assert self.response.status == 200, self.response.read()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def __iter__(self):
        return self

    def __next__(self):
        fields = {}
        for line in self.response:
            name, _, value = line.decode().rstrip("\n").partition(": ")
            if name:
                fields[name] = value
            elif fields and line == b"\n":
                number = int(fields["id"]) if "id" in fields else None
                return Event(fields["event"], json.loads(fields["data"]), number)
        raise StopIteration

    def until(self, name):
        """The events up to and including the next one called `name`."""
        seen = []
        for event in self:
            seen.append(event)
            if event.event == name:
                return seen
        raise AssertionError(f"the stream ended without {name}: {seen}")

    def close(self):
        self.response.close()
        self._connection.close()
