import pytest
from klein import Klein
from twisted.internet.defer import Deferred

from mjolnir.web.channel import LINGER_SECONDS
from mjolnir.web.guards import BearerGuard
from mjolnir.web.handlers import DEFAULT_BODY_BYTES, typed
from mjolnir.web.site import GRACE_SECONDS, IDLE_SECONDS
from tests.web.wire import Client, ask, error_of, head, make_site

CHUNKED = "Transfer-Encoding: chunked"


class BodyRecorder:
    app = Klein()

    def __init__(self):
        self.weighed = []
        self.answer = Deferred()

    @app.route("/usual", methods=["POST"])
    @typed()
    def usual(self, body: bytes):
        return self._take(body)

    @app.route("/small", methods=["POST"])
    @typed(limit=10)
    def small(self, body: bytes):
        return self._take(body)

    @app.route("/large", methods=["POST"])
    @typed(limit=2**20)
    def large(self, body: bytes):
        return self._take(body)

    def _take(self, body: bytes) -> int:
        self.weighed.append(len(body))
        return len(body)

    @app.route("/wait", methods=["GET"])
    @typed()
    async def wait(self) -> str:
        return await self.answer


@pytest.mark.parametrize("credentials", ["X: y", "Authorization: Bearer é", "Authorization: key"])
def test_a_stranger_is_refused_before_the_body(credentials):
    client = Client(make_site(BodyRecorder(), guard=BearerGuard("key")))
    client.feed(head("POST", "/v1/nothing", "Content-Length: 5", credentials))
    response = client.response()
    assert "token" in error_of(response, 401)
    assert response.headers["WWW-Authenticate"] == "Bearer"


def test_the_token_admits():
    site = make_site(BodyRecorder(), guard=BearerGuard("key"))
    assert ask(site, "POST", "/v1/usual", b"ab", "authorization: bearer key").json == 2


@pytest.mark.parametrize(
    ("path", "limit"), [("/v1/small", 10), ("/v1/usual", DEFAULT_BODY_BYTES), ("/v1/large", 2**20)]
)
def test_each_route_has_its_own_limit(path, limit):
    site = make_site(BodyRecorder())
    assert ask(site, "POST", path, b"x" * limit).json == limit
    client = Client(site).feed(head("POST", path, f"Content-Length: {limit + 1}"))
    assert f"{limit} bytes" in error_of(client.response(), 413)


def test_a_chunked_body_is_refused_as_it_passes_the_limit():
    scales = BodyRecorder()
    client = Client(make_site(scales)).feed(head("POST", "/v1/small", CHUNKED))
    assert client.feed(b"a\r\n0123456789\r\n0\r\n\r\n").response().json == 10
    client.feed(head("POST", "/v1/small", CHUNKED) + b"b\r\n0123456789x\r\n0\r\n\r\n")
    error_of(client.response(), 413)
    assert scales.weighed == [10]


@pytest.mark.parametrize(("length", "status"), [(10, b"100"), (11, b"413")])
def test_only_an_acceptable_body_is_invited(length, status):
    client = Client(make_site(BodyRecorder()))
    client.feed(head("POST", "/v1/small", f"Content-Length: {length}", "Expect: 100-continue"))
    assert client.value().split()[1] == status


def test_what_follows_a_refusal_is_discarded_for_a_limited_time():
    scales = BodyRecorder()
    site = make_site(scales)
    client = Client(site).feed(head("POST", "/v1/small", "Content-Length: 999999"))
    client.response()
    for _ in range(LINGER_SECONDS):
        assert not client.disconnecting
        client.send("POST", "/v1/usual", b"x")
        site.reactor.advance(1)
    assert client.disconnected
    assert (client.value(), scales.weighed) == (b"", [])


@pytest.mark.parametrize(
    ("data", "status"),
    [
        (b"hello\r\n\r\n", 400),
        (head("GET", "/v1/%ff"), 400),
        (head("POST", "/v1/usual", "no colon", "Other: header"), 400),
        (head("POST", "/v1/usual", "Content-Length: -1"), 400),
        (head("POST", "/v1/usual", "Content-Length: " + "9" * 5000), 400),
        (head("POST", "/v1/usual", "Content-Length: 1", CHUNKED), 400),
        (head("POST", "/v1/usual", CHUNKED) + b"zz\r\n", 400),
        (head("GET", "/v1/" + "x" * 20000), 431),
        (head("GET", "/v1/wait", *["Cookie: " + "x" * 9000] * 2), 431),
    ],
    ids=lambda value: repr(value)[:60],
)
def test_what_twisted_rejects_gets_the_usual_error(data, status):
    scales = BodyRecorder()
    client = Client(make_site(scales)).feed(data)
    assert client.value().count(b"HTTP/1.1 ") == 1
    assert error_of(client.response(), status)
    assert scales.weighed == []


def test_the_host_header_does_not_matter():
    assert ask(make_site(BodyRecorder()), "POST", "/v1/usual", b"", "Host: é..x").json == 0


def test_an_idle_connection_is_closed_but_a_long_wait_is_not():
    scales = BodyRecorder()
    site = make_site(scales)
    idle, waiting = Client(site), Client(site).send("GET", "/v1/wait")
    site.reactor.advance(IDLE_SECONDS * 20)
    assert (idle.disconnecting, waiting.disconnecting) == (True, False)
    scales.answer.callback("done")
    assert waiting.response().json == "done"


def test_a_site_without_connections_has_no_timers():
    site = make_site(BodyRecorder())
    site.doStart()
    clients = [Client(site), Client(site).feed(b"nonsense\r\n")]
    assert site.connections == 2
    for client in clients:
        client.drop()
    assert (site.connections, site.reactor.getDelayedCalls()) == (0, [])
    site.doStop()


def test_draining_lets_a_request_in_flight_finish():
    scales = BodyRecorder()
    site = make_site(scales)
    idle, waiting = Client(site), Client(site).send("GET", "/v1/wait")
    drained = []
    Deferred.fromCoroutine(site.drain()).addCallback(drained.append)
    assert (idle.disconnecting, waiting.disconnecting) == (True, False)
    scales.answer.callback("done")
    assert (waiting.response().json, waiting.disconnecting) == ("done", True)
    idle.drop()
    assert not drained
    waiting.drop()
    assert drained


def test_draining_tells_a_long_wait_why_it_ends():
    scales = BodyRecorder()
    site = make_site(scales)
    waiting = Client(site).send("GET", "/v1/wait")
    Deferred.fromCoroutine(site.drain())
    site.reactor.advance(GRACE_SECONDS)
    assert error_of(waiting.response(), 503) == "the daemon is shutting down"
    assert scales.answer.called


def test_draining_passes_over_a_connection_that_has_had_its_last_answer():
    site = make_site(BodyRecorder())
    closing, idle = Client(site).send("POST", "/v1/usual", b"a", "Connection: close"), Client(site)
    drained = []
    Deferred.fromCoroutine(site.drain()).addBoth(drained.append)
    assert (closing.response().json, idle.disconnecting) == (1, True)
    closing.drop()
    idle.drop()
    assert drained == [None]
