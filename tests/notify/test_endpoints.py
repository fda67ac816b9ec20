"""The rule alone. Nothing here connects."""

import pytest
from twisted.internet.defer import maybeDeferred
from twisted.internet.testing import MemoryReactorClock

from mjolnir.model.errors import Invalid
from mjolnir.notify.endpoints import check_endpoint
from mjolnir.notify.http_post import HttpPoster
from mjolnir.notify.retrying_sender import PostRequest
from mjolnir.web.outgoing import Outgoing
from tests.support.memory import result_of

PRIVATE = """
    localhost LOCALHOST. a.localhost printer printer.local db.internal 127.0.0.1 127.1 0x7f.0.0.1
    2130706433 0177.0.0.1 0.0.0.0 10.0.0.1 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1
    [::1] [::] [fe80::1] [fd00::1] [ff02::1] [::ffff:10.0.0.1] [::10.0.0.1] [64:ff9b::10.0.0.1]
    [2002:a00:1::]
""".split()  # noqa: SIM905


@pytest.mark.parametrize("host", PRIVATE)
def test_a_private_host_needs_the_operators_leave(host):
    with pytest.raises(Invalid, match="public address"):
        check_endpoint(f"https://{host}/push", ["push.example.com"])
    assert check_endpoint(f"http://{host}:8080/push", [host.rstrip(".")])


@pytest.mark.parametrize("host", ["push.example.com", "Push.Example.com:8443", "[2600::1]"])
def test_a_public_host_is_taken_over_https_alone(host):
    assert check_endpoint(f"https://{host}/a/b?c=d", []) is False
    with pytest.raises(Invalid, match="HTTPS"):
        check_endpoint(f"http://{host}/", [])


@pytest.mark.parametrize(
    "endpoint",
    [
        *("", "https://", "file:///x", "https://a.example:99999/", "https://a.example/\r\nX: y"),
        *("https://user@a.example/", "https://a.example\\.b.example/", "https://[x]/"),
        "https://a.example/" + "x" * 2048,
    ],
)
def test_what_is_not_a_plain_url_is_refused(endpoint):
    with pytest.raises(Invalid):
        check_endpoint(endpoint, ["a.example"])


def test_a_public_name_with_a_private_address_is_never_dialled():
    reactor = MemoryReactorClock()
    post = HttpPoster(Outgoing(reactor, {}), maybeDeferred, lambda host: ["2600::1", "10.0.0.1"])
    with pytest.raises(Invalid, match="public address"):
        result_of(post(PostRequest("https://push.example.com/", {}, b"", public_only=True)))
    assert reactor.tcpClients == []
