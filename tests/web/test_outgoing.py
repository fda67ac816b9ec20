"""The daemon's own requests go through the proxy that its environment names."""

import pytest
from twisted.internet.defer import CancelledError, Deferred, maybeDeferred
from twisted.internet.protocol import Factory, Protocol
from twisted.internet.testing import MemoryReactorClock, StringTransport

from mjolnir.forges.http import Https
from mjolnir.model.errors import Invalid, Unavailable
from mjolnir.notify.http_post import HttpPoster
from mjolnir.notify.retrying_sender import PostRequest
from mjolnir.proxies import Proxy, UnusableProxy, proxy_for
from mjolnir.web.outgoing import Outgoing
from mjolnir.web.tunnel import Tunnel
from tests.support.daemon import Daemon
from tests.support.hub import Hub, self_signed
from tests.support.memory import result_of
from tests.support.proxy import NAME, Tinyproxy
from tests.support.push_service import PushService
from tests.support.real_reactor import on_a_reactor


@pytest.fixture
def proxy(tmp_path):
    with Tinyproxy(tmp_path / "proxy") as proxy:
        yield proxy


@pytest.fixture
def tls(tmp_path, monkeypatch):
    files = self_signed(tmp_path / "tls", also=[NAME])
    monkeypatch.setenv("SSL_CERT_FILE", str(files[0]))
    return files


def far(url):
    return url.replace("127.0.0.1", NAME)


@pytest.mark.parametrize(
    ("exempt", "host", "is_proxied"),
    [
        ("", "a.example", True),
        ("", "localhost", False),
        ("", "::1", False),
        ("*", "a.example", False),
        (" b.example , .A.example", "x.a.example.", False),
        ("*.a.example", "x.a.example", False),
        ("a.example", "nota.example", True),
        ("a.example:443", "a.example", False),
        ("a.example:8443", "a.example", True),
        ("10.0.0.0/8", "10.1.2.3", False),
        ("10.0.0.0/8,2.3,.", "11.1.2.3", True),
        ("[fd00::1]:443", "fd00::1", False),
    ],
)
def test_no_proxy_exempts_hosts(exempt, host, is_proxied):
    environ = {"HTTPS_PROXY": "proxy:3128", "NO_PROXY": exempt}
    assert bool(proxy_for(environ, True, host, 443)) == is_proxied


def test_each_scheme_has_its_variable_and_lower_case_comes_first():
    environ = {"HTTPS_PROXY": "http://upper", "https_proxy": "http://a:p%40ss@[::1]:8/"}
    login = {"Proxy-Authorization": "Basic YTpwQHNz"}
    assert proxy_for(environ, True, "a.example", 443) == Proxy("::1", 8, login)
    assert proxy_for(environ, False, "a.example", 80) is None


@pytest.mark.parametrize("url", ["socks5://a:secret@b", "http://a:secret", "http://a:1/secret@b"])
def test_a_proxy_that_cannot_be_used_is_neither_skipped_nor_quoted(url):
    with pytest.raises(UnusableProxy, match="HTTPS_PROXY must be like") as refusal:
        proxy_for({"HTTPS_PROXY": url}, True, "a.example", 443)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("answer", "why"),
    [(b"SSH-2.0\r\n\r\n", "does not speak"), (b"x" * 2**14, "does not speak"), (b"", "closed")],
    ids=["other", "endless", "none"],
)
def test_what_is_not_a_proxy_is_named(answer, why):
    tunnel = Tunnel(Proxy("proxy", 8, {}), "a.example:443", Factory.forProtocol(Protocol))
    tunnel.makeConnection(StringTransport())
    tunnel.dataReceived(answer)
    tunnel.connectionLost()
    with pytest.raises(UnusableProxy, match=f"the proxy at proxy:8 {why}"):
        result_of(tunnel.opened())


def test_a_push_asks_the_proxy_for_the_address_that_was_checked_and_for_no_private_one():
    reactor, transport = MemoryReactorClock(), StringTransport()
    outgoing = Outgoing(reactor, {"HTTPS_PROXY": "127.0.0.1:8"})
    parcel = PostRequest("https://push.example.com/", {}, b"", public_only=True)
    with pytest.raises(Invalid, match="public address"):
        result_of(HttpPoster(outgoing, maybeDeferred, lambda host: ["10.0.0.1"])(parcel))
    assert reactor.tcpClients == []

    Deferred.fromCoroutine(HttpPoster(outgoing, maybeDeferred, lambda host: ["2600::1"])(parcel))
    reactor.advance(0)
    [(host, port, factory, *_)] = reactor.tcpClients
    factory.buildProtocol(None).makeConnection(transport)
    assert (host, port) == ("127.0.0.1", 8)
    assert transport.value().startswith(b"CONNECT [2600::1]:443 HTTP/1.1\r\n")


@on_a_reactor
async def test_webhooks_and_github_are_reached_through_the_proxy(reactor, proxy, tls):
    outgoing = Outgoing(reactor, {"HTTP_PROXY": proxy.url, "HTTPS_PROXY": proxy.url})
    with PushService() as plain, PushService(tls) as secure:
        for service in (plain, secure):
            url = f"{far(service.url)}/hook"
            answer = await HttpPoster(outgoing, maybeDeferred)(PostRequest(url, {}, b"one"))
            assert answer.status == 201
            assert (await Https(outgoing)("POST", url, {}, b"two")).status == 201
            for body in (b"one", b"two"):
                headers, received = service.next_post("/hook")
                assert (received, headers["Proxy-Authorization"]) == (body, None)
        assert f"POST {far(plain.url)}/hook" in proxy.log
        assert f"{far(secure.url)}/hook" not in proxy.log

        stranger = Outgoing(reactor, {"HTTPS_PROXY": f"127.0.0.1:{proxy.port}"})
        with pytest.raises(Unavailable, match=f"the proxy at 127.0.0.1:{proxy.port} answered 407"):
            await HttpPoster(stranger, maybeDeferred)(PostRequest(url, {}, b""))


@pytest.mark.slow
@pytest.mark.parametrize(
    "variable", ["HTTPS_PROXY", pytest.param("http_proxy", marks=pytest.mark.slow)]
)
def test_a_machine_enrols_and_publishes_through_the_proxy(tmp_path, proxy, tls, variable):
    daemon, is_secure = Daemon(tmp_path / "laptop"), variable == "HTTPS_PROXY"
    daemon.env[variable] = proxy.url
    with Hub(tmp_path / "hub", "--auth", tls=tls if is_secure else None) as hub, daemon:
        link = hub.operate("POST", "/enroll/requests", {})["enroll_url"]
        enrolled = daemon.mj("hub", "enroll", far(link), *["--ca", tls[0]] * is_secure)
        assert ": connected" in enrolled.stdout, enrolled.stderr
        assert daemon.mj("hub", "leave").returncode == 0
    assert not [each for each in ("hunter2", "Traceback") if each in daemon.log]


@pytest.mark.parametrize("url", ["http://127.0.0.1:1/", "https://127.0.0.1:1/"])
def test_a_request_that_is_cancelled_as_it_connects_is_no_outage(url):
    reactor = MemoryReactorClock()
    asking = Deferred.fromCoroutine(Outgoing(reactor, {}).request("GET", url, {}, None))
    ended = []
    asking.addBoth(ended.append)
    asking.cancel()
    assert [each.type for each in ended] == [CancelledError]
