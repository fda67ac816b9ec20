import pytest
from klein import Klein
from twisted.internet.defer import Deferred
from wsproto import ConnectionType, WSConnection
from wsproto.events import CloseConnection, Ping, Request, TextMessage

from mjolnir.web.handlers import typed
from mjolnir.web.websocket import BACKLOG_BYTES, BURST_BYTES, BURST_SECONDS, WebSocket
from tests.web.wire import Client, make_site

PIECE = "x" * 2**16


class Echo:
    app = Klein()

    def __init__(self):
        self.peers = []
        self.ending = Deferred()

    @app.route("/echo", methods=["GET"])
    @typed()
    def echo(self):
        async def serve(peer):
            peer.received = peer.send
            self.peers.append(peer)
            try:
                await self.ending
            finally:
                self.peers.remove(peer)

        return WebSocket(serve, longest_message=100)


class Socket(Client):
    def __init__(self, site):
        super().__init__(site)
        self._connection = WSConnection(ConnectionType.CLIENT)
        self.say(Request("localhost", "/v1/echo"))
        self.heard()

    def say(self, event):
        self.feed(self._connection.send(event))

    def heard(self):
        self._connection.receive_data(self.value())
        self.clear()
        return list(self._connection.events())


@pytest.fixture
def echo():
    return Echo()


@pytest.fixture
def site(echo):
    return make_site(echo)


def test_messages_go_both_ways_until_the_client_leaves(site, echo):
    client = Socket(site)
    client.say(TextMessage("héllo"))
    assert client.heard() == [TextMessage("héllo")]
    client.say(CloseConnection(1000))
    echo.peers[0].send("too late")
    client.drop()
    assert [event.code for event in client.heard()] == [1000]
    assert (echo.peers, site.connections) == ([], 0)


def test_a_slow_client_is_dropped_after_a_burst_is_forgiven(site, echo):
    client = Socket(site)
    client.reading = False
    for _ in range(2 * BACKLOG_BYTES // len(PIECE)):
        echo.peers[0].send(PIECE)
    assert not client.disconnected
    client.catch_up()
    site.reactor.advance(BURST_SECONDS)
    client.clear()
    for _ in range(2 * BACKLOG_BYTES // len(PIECE)):
        echo.peers[0].send(PIECE)
        site.reactor.advance(1)
    assert client.disconnected
    assert len(client.value()) < BACKLOG_BYTES + 3 * len(PIECE)


def test_a_burst_has_a_limit_too(site, echo):
    client = Socket(site)
    client.reading = False
    for _ in range(BURST_BYTES // BACKLOG_BYTES + 3):
        echo.peers[0].send("x" * BACKLOG_BYTES)
    assert client.disconnected


def test_pongs_that_are_never_read_count_as_backlog(site, echo):
    client = Socket(site)
    client.reading = False
    for size in (1, BACKLOG_BYTES - 500):
        echo.peers[0].send("x" * size)
    site.reactor.advance(BURST_SECONDS)
    for _ in range(10):
        client.say(Ping(b"x" * 100))
    assert client.disconnected


def test_a_message_that_never_ends_is_refused(site):
    client = Socket(site)
    for _ in range(3):
        client.say(TextMessage("x" * 60, message_finished=False))
    assert [event.code for event in client.heard()] == [1009]


def test_the_close_code_says_why(site, echo, logged):
    leaving = Socket(site)
    leaving.channel.wind_down()
    leaving.drop()
    echo.ending = Deferred()
    failing = Socket(site)
    echo.ending.errback(KeyError())
    assert [event.code for client in (leaving, failing) for event in client.heard()] == [1001, 1011]
    assert logged.pop()["log_failure"].check(KeyError)
