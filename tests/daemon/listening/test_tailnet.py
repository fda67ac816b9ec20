"""The rules of the tailnet, on a clock. `test_remote.py` has real TLS."""

import pytest
from twisted.internet.defer import Deferred
from twisted.internet.task import Clock

from mjolnir.daemon.listening.tailnet import RECHECK_SECONDS, TailnetService
from mjolnir.daemon.listening.tailscale import Node, read_status
from mjolnir.model.errors import Failed, Refusal
from mjolnir.web.tls import TlsIdentity
from tests.support.tailscale import ADDRESS, DOMAIN, status_json

DAY = 24 * 3600


class Surroundings:
    """Tailscale on one side, and the listeners on the other."""

    why_no_tailnet = None

    def __init__(self):
        self.clock = Clock()
        self.tailnet = TailnetService(self.clock, self, self)
        self.status, self.expiry = status_json(), DAY
        self.asked_at, self.served = [], None

    async def node(self):
        self.asked_at.append(self.clock.seconds())
        return read_status(self.status)

    async def identity(self, domain):
        if self.expiry is None:
            raise Failed("rate limited")
        return TlsIdentity(None, domain, self.expiry)

    async def join_tailnet(self, domain, hosts, identity):
        self.served = identity.expires_at
        return f"https://{domain}"

    async def leave_tailnet(self):
        self.served = None


@pytest.fixture
def world():
    return Surroundings()


def test_the_name_is_this_machines_own():
    status = status_json(CertDomains=["other.ts.net", DOMAIN])
    assert read_status(status) == Node(DOMAIN, (ADDRESS,))


@pytest.mark.parametrize(
    ("status", "reason"),
    [
        (status_json(BackendState="NeedsLogin", CurrentTailnet=None), "logged out"),
        (status_json(BackendState="Starting"), r"not connected \(Starting\)"),
        (status_json(CurrentTailnet={"MagicDNSEnabled": False}), "MagicDNS is off"),
        (status_json(TUN=False), "userspace-networking"),
        (status_json(CertDomains=None), "HTTPS certificates are off"),
        (status_json(TailscaleIPs=None), "a name and an address"),
        (status_json(CertDomains=["--serve-demo"]), "a name and an address"),
        (status_json(TailscaleIPs=["nowhere"]), "other than a status"),
        ("[]", "other than a status"),
        ("", "other than a status"),
    ],
)
def test_a_status_that_gives_no_tailnet_says_why(status, reason):
    with pytest.raises(Refusal, match=reason):
        read_status(status)


def test_a_renewed_certificate_is_picked_up_unasked(world):
    world.tailnet.start()
    assert (world.tailnet.status.url, world.served) == (f"https://{DOMAIN}", DAY)
    world.expiry = 90 * DAY
    world.clock.advance(RECHECK_SECONDS)
    assert world.served == 90 * DAY


def test_a_failed_renewal_keeps_the_old_certificate_until_it_expires(world):
    world.tailnet.start()
    world.expiry = None
    world.clock.advance(RECHECK_SECONDS)
    status = world.tailnet.status
    assert (status.state, world.served) == ("serving", DAY)
    assert status.problem == "the certificate was not renewed: rate limited"
    world.clock.advance(DAY)
    assert (world.tailnet.status.state, world.served) == ("unavailable", None)


def test_retries_slow_down_and_a_check_cuts_the_pause_short(world):
    world.status = status_json(BackendState="Stopped")
    world.tailnet.start()
    world.clock.pump([15] * 200)
    assert world.asked_at == [0, 15, 45, 105, 225, 465, 945, 1845, 2745]
    world.status = status_json()
    assert Deferred.fromCoroutine(world.tailnet.check()).called
    assert world.tailnet.status.state == "serving"
    Deferred.fromCoroutine(world.tailnet.stop())
    assert world.clock.getDelayedCalls() == []


def test_tailscale_is_left_alone_when_it_is_not_wanted(world):
    world.why_no_tailnet = "it is turned off"
    world.tailnet.start()
    assert Deferred.fromCoroutine(world.tailnet.check()).called
    assert (world.tailnet.status.state, world.asked_at) == ("off", [])
