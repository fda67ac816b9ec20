"""What a server on another port of the same host gets from a browser that is signed in."""

import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.browser import DESK, origin, sign_in
from tests.support.http_client import exchange

SAFARI = "Mozilla/5.0 (Macintosh) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.1 Safari/605"
PLAIN_FETCH = "fetch('/api/v1/sessions').then((response) => response.status)"


class Recorder(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.heard.append(str(self.headers))
        self.send_error(404)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def neighbour():
    with ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as server:
        server.heard = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def by_code(page, daemon):
    page.goto(daemon.url)
    page.get_by_label("Six-digit code").fill(daemon.call("GET", "/sign-in")["code"])
    page.get_by_role("button", name="Sign in").click()


@pytest.mark.parametrize("way", [sign_in, by_code])
@pytest.mark.parametrize("user_agent", [None, SAFARI], ids=["chromium", "safari"])
def test_it_gets_no_cookie_and_not_the_name(open_tab, daemon, neighbour, way, user_agent):
    tab = open_tab(daemon.url, **DESK, user_agent=user_agent)
    way(tab.page, daemon)
    tab.sees("No agent is running")
    viewer = origin(tab.page)
    if user_agent:
        assert (tab.page.url.partition("#")[0], tab.page.context.cookies()) == (f"{viewer}/", [])
    else:
        assert tab.page.evaluate(PLAIN_FETCH) == 200
        [cookie] = tab.page.context.cookies()
        headers = {"Cookie": f"{cookie['name']}={cookie['value']}"}
        with closing(daemon.connect()) as connection:
            assert exchange(connection, "GET", "/api/v1/sessions", None, headers).status == 200

    for host in ("127.0.0.1", "localhost"):
        url = f"http://{host}:{neighbour.server_port}/api/v1/sessions"
        with tab.page.expect_navigation():
            tab.page.evaluate("(url) => { location.href = url; }", url)
    assert len(neighbour.heard) >= 2
    assert not [each for each in neighbour.heard if "Cookie" in each or ".localhost" in each]
    tab.page.goto(viewer)
    tab.sees("No agent is running")
    tab.problems.clear()
