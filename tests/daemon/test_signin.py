import http.client
from contextlib import closing, suppress
from http.cookies import SimpleCookie
from urllib.parse import urlsplit

import pytest

from tests.support.daemon import Daemon
from tests.support.http_client import exchange

COOKIE = "hel_viewer_session"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("signin")) as daemon:
        yield daemon
    assert "Traceback" not in daemon.log


def browse(daemon, method, path, body=None, headers=None):
    with closing(daemon.connect()) as connection:
        return exchange(connection, method, path.removeprefix(daemon.url), body, headers)


def cookie_of(response):
    return {"Cookie": f"{COOKIE}={SimpleCookie(response.headers['Set-Cookie'])[COOKIE].value}"}


def sign_in(daemon, name="a browser"):
    link = daemon.call("POST", "/sign-in/tickets")["link"]
    return cookie_of(browse(daemon, "GET", link, headers={"User-Agent": name}))


def status_with(daemon, headers, method="GET"):
    body = {"name": "mine"} if method == "POST" else None
    return browse(daemon, method, "/api/v1/workspaces", body, headers).status


def read_to_the_end(stream):
    with suppress(ConnectionError, http.client.IncompleteRead):
        stream.response.read()


def test_the_code_is_exchanged_for_a_cookie_that_opens_the_api(daemon):
    assert browse(daemon, "GET", "/auth/session").json == {"signed_in": False}
    code = daemon.call("GET", "/sign-in")["code"]
    wrong = browse(daemon, "POST", "/auth/session", {"code": f"{(int(code) + 1) % 10**6:06}"})
    assert (wrong.status, wrong.headers["Set-Cookie"]) == (401, None)
    right = browse(daemon, "POST", "/auth/session", {"code": code})
    attributes = set(right.headers["Set-Cookie"].lower().split("; ")[1:])
    assert attributes == {"httponly", "samesite=strict", "path=/", "max-age=2592000"}
    cookie = cookie_of(right)
    assert browse(daemon, "GET", "/auth/session", headers=cookie).json == {"signed_in": True}
    assert status_with(daemon, cookie) == 200
    assert status_with(daemon, {"Cookie": cookie["Cookie"][:-1] + "x"}) == 401
    assert status_with(daemon, {**cookie, "Authorization": "Bearer wrong"}) == 401
    assert daemon.request("GET", "/workspaces", headers={"Cookie": f"{COOKIE}=old"}).status == 200


@pytest.mark.parametrize("path", ["/api/v1/sign-in", "/api/v1/browsers", "/auth/login/../x"])
def test_nothing_else_is_public(daemon, path):
    assert browse(daemon, "GET", path).status == 401


def test_a_ticket_works_once(daemon):
    link = daemon.call("POST", "/sign-in/tickets")["link"]
    first = browse(daemon, "GET", link)
    assert (first.status, first.headers["Location"]) == (303, "/")
    assert browse(daemon, "GET", link).status == 401
    assert browse(daemon, "GET", link, headers=cookie_of(first)).status == 303


@pytest.mark.parametrize("method", ["GET", "POST"])
@pytest.mark.parametrize(
    "foreign",
    [
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_another_page_cannot_use_the_cookie(daemon, method, foreign):
    cookie = sign_in(daemon)
    assert status_with(daemon, {**cookie, **foreign}, method) == 403
    assert browse(daemon, "DELETE", "/auth/session", None, {**cookie, **foreign}).status == 403
    assert status_with(daemon, {**cookie, "Origin": daemon.url}, method) < 300
    assert status_with(daemon, {**cookie, "Sec-Fetch-Site": "same-origin"}, method) < 300


def test_another_page_cannot_try_codes(daemon):
    body = {"code": daemon.call("GET", "/sign-in")["code"]}
    rebound = f"example.test:{urlsplit(daemon.url).port}"
    for headers in (
        {"Sec-Fetch-Site": "same-site"},
        {"Host": rebound, "Origin": f"http://{rebound}"},
    ):
        assert browse(daemon, "POST", "/auth/session", body, headers).status == 403


def test_signing_out_ends_the_streams_of_that_browser_alone(daemon):
    leaving, staying = sign_in(daemon), sign_in(daemon)
    with (
        daemon.events(headers={**leaving, "Authorization": None}) as ended,
        daemon.events(headers={**staying, "Authorization": None}) as kept,
    ):
        response = browse(daemon, "DELETE", "/auth/session", headers=leaving)
        assert (response.status, "Max-Age=0" in response.headers["Set-Cookie"]) == (204, True)
        read_to_the_end(ended)
        assert kept.response.readline() == b": keepalive\n"
    assert (status_with(daemon, leaving), status_with(daemon, staying)) == (401, 200)


def test_revoking_all_replaces_every_way_in(daemon):
    cookie, link = sign_in(daemon), daemon.call("GET", "/sign-in")["link"]
    ticket = daemon.call("POST", "/sign-in/tickets")["link"]
    with daemon.events(headers={**cookie, "Authorization": None}) as stream:
        assert browse(daemon, "DELETE", "/api/v1/browsers", headers=cookie).status == 204
        read_to_the_end(stream)
    assert status_with(daemon, cookie) == 401
    assert [browse(daemon, "GET", each).status for each in (link, ticket)] == [401, 401]
    assert daemon.call("GET", "/browsers") == {"browsers": []}


def test_a_restart_keeps_sign_ins_revocations_and_the_link(daemon):
    kept, revoked = sign_in(daemon), sign_in(daemon, "lost")
    *_, lost = daemon.call("GET", "/browsers")["browsers"]
    assert lost["user_agent"] == "lost"
    daemon.call("DELETE", f"/browsers/{lost['id']}")
    link = daemon.call("GET", "/sign-in")["link"].removeprefix(daemon.url)
    daemon.kill()
    daemon.start()
    assert (status_with(daemon, kept), status_with(daemon, revoked)) == (200, 401)
    assert browse(daemon, "GET", link).status == 303
    assert (daemon.data_dir / "phone-cookie-key").stat().st_mode & 0o777 == 0o600
    for secret in (link, kept["Cookie"]):
        assert secret[-32:] not in daemon.log
