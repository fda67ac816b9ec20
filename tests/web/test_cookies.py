"""A phone on the tailnet, whose cookie every port of the daemon's host is sent."""

import pytest
from twisted.internet.address import IPv4Address
from twisted.internet.task import Clock
from twisted.web.http import Request
from twisted.web.test.requesthelper import DummyChannel

from mjolnir.web.errors import Rejection
from mjolnir.web.guards import BearerGuard
from mjolnir.web.signin.browsers import Browsers
from mjolnir.web.signin.cookies import CookieGuard, Cookies
from tests.support.memory import result_of

DESK, PHONE, ELSEWHERE = "100.64.0.1", "100.64.0.2", "100.64.0.3"


def request_from(address, **headers):
    request = Request(DummyChannel())
    request.client, request.host = IPv4Address("TCP", address, 1), IPv4Address("TCP", DESK, 3765)
    for name, value in {"Host": "desk.ts.net", "User-Agent": "Mozilla/5.0", **headers}.items():
        request.requestHeaders.setRawHeaders(name, [value])
    request.parseCookies()
    return request


class Viewer:
    def __init__(self, database):
        self.browsers = Browsers(Clock(), database)
        self.cookies = Cookies(self.browsers, None)

    def sign_in(self, address, **headers):
        request = request_from(address, **headers)
        self.cookies.grant(request, result_of(self.browsers.add("Mozilla/5.0", address)))
        [key] = request.responseHeaders.getRawHeaders("Mj-Page-Key")
        return [each.partition(b";")[0].decode() for each in request.cookies], f"Bearer {key}"

    def admits(self, address, **headers):
        guard = CookieGuard(self.cookies, self.browsers, BearerGuard("token"))
        try:
            guard.check(request_from(address, **headers))
        except Rejection:
            return False
        return True


@pytest.fixture
def viewer(memory):
    return Viewer(memory.database)


def test_the_cookie_works_only_from_the_phone(viewer):
    [cookie], _ = viewer.sign_in(PHONE)
    addresses = PHONE, DESK, "127.0.0.1", ELSEWHERE
    assert [each for each in addresses if viewer.admits(each, Cookie=cookie)] == [PHONE]
    assert not viewer.admits(DESK, Cookie=cookie.replace("=1.", "=2."))
    assert not viewer.admits(DESK, Authorization=f"Bearer {cookie.partition('=')[2]}")


def test_the_cookie_follows_a_phone_whose_page_comes_from_a_new_address(viewer):
    [cookie], key = viewer.sign_in(PHONE)
    assert viewer.admits(ELSEWHERE, Authorization=key)
    assert [each for each in (PHONE, ELSEWHERE) if viewer.admits(each, Cookie=cookie)] == [
        ELSEWHERE
    ]


@pytest.mark.parametrize(
    ("address", "headers"), [(DESK, {}), ("127.0.0.1", {}), (PHONE, {"X-Forwarded-Proto": "https"})]
)
def test_a_browser_whose_address_is_shared_gets_only_the_page_key(viewer, address, headers):
    cookies, key = viewer.sign_in(address, **headers)
    assert cookies == []
    assert viewer.admits(address, Authorization=key, **headers)
