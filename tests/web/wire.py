"""A site spoken to in memory, byte for byte, on a clock that the test moves."""

import http.client
import io

from twisted.internet.error import ConnectionDone
from twisted.internet.task import Clock
from twisted.internet.testing import StringTransport
from twisted.python.failure import Failure

from mjolnir.web.guards import OpenGuard
from mjolnir.web.routes import RouteTable
from mjolnir.web.site import Site
from tests.support.http_client import Response

HEADERS = {"Mj-Api-Version": "1", "Cache-Control": "no-store"}


def make_site(*resources, guard=None):
    return Site(Clock(), RouteTable("/v1", resources), guard or OpenGuard(), HEADERS)


def head(method, path, *headers):
    return "\r\n".join([f"{method} {path} HTTP/1.1", *headers, "", ""]).encode()


def ask(site, method, path, body=b"", *headers):
    return Client(site).send(method, path, body, *headers).response()


def error_of(response, status):
    """The sentence of a refusal that has everything a refusal must have."""
    assert response.status == status, response.body
    assert response.headers["Content-Type"] == "application/json"
    assert {name: response.headers[name] for name in HEADERS} == HEADERS
    return response.json["error"]


class Client(StringTransport):
    """The far end of one connection. Unless `reading`, it is full after any write."""

    def __init__(self, site, reading=True):
        super().__init__()
        self.reading = reading
        self.channel = site.buildProtocol(None)
        self.channel.makeConnection(self)

    def send(self, method, path, body=b"", *headers):
        return self.feed(head(method, path, f"Content-Length: {len(body)}", *headers) + body)

    def feed(self, data):
        self.channel.dataReceived(data)
        return self

    def response(self):
        parser = http.client.HTTPResponse(self)
        parser.begin()
        self.clear()
        return Response(parser.status, parser.headers, parser.read())

    def catch_up(self):
        self.channel.resumeProducing()

    def drop(self):
        self.channel.connectionLost(Failure(ConnectionDone()))

    def makefile(self, mode):
        return io.BytesIO(self.value())

    def write(self, data):
        super().write(data)
        if not self.reading:
            self.channel.pauseProducing()

    def writeSequence(self, data):
        self.write(b"".join(data))

    def loseWriteConnection(self):
        pass

    def resumeProducing(self):
        """A real transport ignores this once it is closing, where the base class raises."""
