import itertools

from klein import Klein
from twisted.internet.defer import Deferred

from mjolnir.model.errors import Failed
from mjolnir.web.events import KEEPALIVE_SECONDS, EventStream, Frame
from mjolnir.web.handlers import typed
from mjolnir.web.response_producer import STALL_SECONDS
from tests.web.wire import Client, ask, make_site

KEEPALIVE = b": keepalive\n\n"


def site_of(produce):
    class Events:
        app = Klein()

        @app.route("/events", methods=["GET"])
        @typed()
        def follow(self) -> EventStream:
            return EventStream(produce)

    return make_site(Events())


async def silence(sink):
    await Deferred()


def test_frames_are_written_in_order():
    async def produce(sink):
        await sink.send([Frame("a", {"text": "x\ny"}, 0), Frame("b", b'{\r\n"n":1}')])

    response = ask(site_of(produce), "GET", "/v1/events")
    assert response.headers["Content-Type"] == "text/event-stream"
    assert response.headers["X-Accel-Buffering"] == "no"
    assert response.body == (
        KEEPALIVE + b'id: 0\nevent: a\ndata: {"text":"x\\ny"}\n\nevent: b\ndata: {  "n":1}\n\n'
    )


def test_an_idle_stream_opens_at_once_and_is_kept_alive():
    site = site_of(silence)
    client = Client(site).send("GET", "/v1/events")
    assert client.value().count(KEEPALIVE) == 1
    site.reactor.pump([KEEPALIVE_SECONDS] * 100)
    assert (client.value().count(KEEPALIVE), client.disconnecting) == (101, False)


def test_a_disconnect_cancels_the_producer_and_its_timers():
    cancelled = []

    async def produce(sink):
        await Deferred(cancelled.append)

    site = site_of(produce)
    Client(site).send("GET", "/v1/events").drop()
    assert (len(cancelled), site.reactor.getDelayedCalls()) == (1, [])


def test_a_slow_client_holds_its_producer_back_and_a_stalled_one_is_dropped():
    async def produce(sink):
        for number in itertools.count():
            await sink.send([Frame("n", number)])

    site = site_of(produce)
    client = Client(site, reading=False).send("GET", "/v1/events")
    for batches in (1, 2, 3):
        site.reactor.advance(STALL_SECONDS - 1)
        assert (client.value().count(b"event: n"), client.disconnected) == (batches, False)
        client.catch_up()
    site.reactor.advance(STALL_SECONDS)
    assert client.disconnected
    client.drop()
    assert site.reactor.getDelayedCalls() == []


def test_a_failure_ends_the_stream_with_an_unnumbered_frame():
    async def produce(sink):
        raise Failed("disk")

    body = ask(site_of(produce), "GET", "/v1/events").body
    assert body == KEEPALIVE + b'event: stream_error\ndata: {"error":"disk"}\n\n'


def test_draining_ends_a_stream_in_good_order():
    site = site_of(silence)
    client = Client(site).send("GET", "/v1/events")
    Deferred.fromCoroutine(site.drain())
    assert (client.response().body, client.disconnecting) == (KEEPALIVE, True)


def test_head_gets_the_headers_and_no_stream():
    client = Client(site_of(silence)).send("HEAD", "/v1/events", b"", "Connection: close")
    assert client.value().startswith(b"HTTP/1.1 200")
    assert client.disconnecting
