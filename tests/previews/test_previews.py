"""Previews and forwarded ports, with a real daemon, worker and server."""

import http.client
import json
import os
import socket
import subprocess
from contextlib import closing, suppress
from urllib.parse import urlsplit

import psutil
import pytest

from mjolnir.client.api import Client
from mjolnir.client.errors import Refused
from tests.support.daemon import SCRIPTS, TIMEOUT, Daemon, wait_until
from tests.support.previews import begin, serve, visit
from tests.support.repositories import make_repository
from tests.support.sessions import start_session
from tests.support.tailscale import ADDRESS, DOMAIN, Tailscale

NAVIGATION = {"Sec-Fetch-Dest": "document", "Sec-Fetch-Site": "none"}


@pytest.fixture(scope="module")
def serving(shared, tmp_path_factory):
    session = start_session(shared, make_repository(tmp_path_factory.mktemp("previews") / "p"))
    session.port = serve(session)
    session.url = session.port["url"]
    return session


def cookie_of(url):
    return visit(url).headers.get_all("Set-Cookie")[0].partition(";")[0]


def test_a_port_is_listed_with_its_program_and_keeps_its_address(serving):
    assert serving.port["port"] == int(serving.answer("run: echo $PORT"))
    assert serving.port["program"].startswith("python")
    assert serving.get("/ports")["ports"] == [serving.port]
    assert serving.url in serving.daemon.mj("ports", serving.id).stdout


def test_only_its_address_or_its_cookie_gets_in(serving):
    url, cookie = serving.url, cookie_of(serving.url)
    assert json.loads(visit(url, "a?b=1").body)["path"] == "/a?b=1"
    assert json.loads(visit(url, "/a", headers={"Cookie": cookie}).body)["path"] == "/a"
    assert visit(url, "/").status == visit(url, f"/{'0' * 32}/").status == 404
    assert visit(url, "/", headers={"Cookie": cookie[:-1]}).status == 404
    for foreign in ({"Origin": "http://127.0.0.1:1"}, {"Sec-Fetch-Site": "same-site"}):
        assert visit(url, "/", headers={"Cookie": cookie, **foreign}).status == 403


def test_a_browser_is_sent_to_a_name_of_its_own_without_the_token(serving):
    first = visit(serving.url, "a", headers=NAVIGATION)
    private = urlsplit(first.headers["Location"])
    assert private.hostname.endswith(".localhost")
    assert "Set-Cookie" not in first.headers
    second = visit(serving.url, "a", headers={**NAVIGATION, "Host": private.netloc})
    assert second.headers["Location"] == f"http://{private.netloc}/a"
    assert "HttpOnly" in second.headers["Set-Cookie"]


def test_the_server_sees_itself_as_localhost_and_none_of_our_cookies(serving):
    origin, own = f"http://{urlsplit(serving.url).netloc}", f"localhost:{serving.port['port']}"
    cookies = f"a=1; hel_viewer_session=x; hel_viewer_session_b=y; {cookie_of(serving.url)}; b=2"
    response = visit(serving.url, "/", headers={"Cookie": cookies, "Origin": origin})
    seen = json.loads(response.body)
    assert (seen["Host"], seen["Origin"], seen["Cookie"]) == (own, f"http://{own}", "a=1; b=2")
    assert response.headers.get_all("Set-Cookie") == ["theme=dark"]
    assert response.headers["Location"] == f"{origin}/next"


def test_a_script_can_follow_a_redirect_without_cookies(serving):
    assert visit(serving.url, "a").headers["Location"] == f"{serving.url}next"


def test_large_bodies_pass_whole_and_a_cut_one_is_not_passed_off_as_whole(serving):
    body = os.urandom(5 * 2**20)
    assert visit(serving.url, body=body).body == body
    with pytest.raises(http.client.IncompleteRead):
        visit(serving.url, "cut")


def test_an_upgraded_connection_passes_bytes_both_ways(serving):
    connection, response = begin(serving.url, headers={"Upgrade": "echo", "Connection": "Upgrade"})
    with closing(connection):
        assert response.status == 101
        connection.sock.sendall(b" there")
        assert response.fp.read(8) == b"hi there"


def test_a_stalled_download_holds_up_nothing_and_is_not_buffered(serving):
    processes = psutil.Process(serving.daemon.pid), serving.worker
    before = sum(each.memory_info().rss for each in processes)
    connection, response = begin(serving.url, "endless")
    with closing(connection):
        assert len(response.read(2**20)) == 2**20
        assert serving.answer("run: sleep 0.5; echo heard").strip() == "heard"
        assert visit(serving.url).status == 200
        assert sum(each.memory_info().rss for each in processes) - before < 30 * 2**20


def test_no_port_is_reached_but_the_sessions_own(serving):
    client = Client(serving.daemon.locations.socket)
    with socket.create_server(("127.0.0.1", 0)) as other:
        for port in (other.getsockname()[1], urlsplit(serving.daemon.url).port):
            stream = client.websocket(f"/sessions/{serving.id}/ports/{port}/stream")
            with closing(stream), pytest.raises(Refused, match=f"listens on port {port}"):
                stream.follow(print)


def test_mj_forwards_a_port_and_its_half_close(serving):
    argv = [SCRIPTS / "mj", "ports", serving.id, "--forward", str(serving.port["port"])]
    with subprocess.Popen(argv, env=serving.daemon.env, stdout=subprocess.PIPE, text=True) as mj:
        try:
            host, port = mj.stdout.readline().strip().split(":")
            body = os.urandom(3 * 2**20)
            with socket.create_connection((host, int(port)), TIMEOUT) as client:
                client.sendall(b"POST / HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % len(body) + body)
                client.shutdown(socket.SHUT_WR)
                assert b"".join(iter(lambda: client.recv(2**16), b"")).endswith(body)
        finally:
            mj.kill()
    assert serving.daemon.mj("ports", serving.id, "--forward", "70000").returncode == 2


def test_a_port_that_another_program_has_taken_over_is_not_reached(session):
    port = serve(session)
    session.answer("run: kill $(cat server.pid)")
    wait_until(lambda: not session.get("/ports")["ports"])
    with socket.create_server(("127.0.0.1", port["port"])):
        response = visit(port["url"])
    assert (response.status, b"Nothing in this session listens" in response.body) == (502, True)
    assert serve(session)["url"] == port["url"]


@pytest.mark.slow
def test_revoking_and_suspending_end_an_address(session):
    first = serve(session)
    connection, response = begin(first["url"], "endless")
    with closing(connection):
        assert session.daemon.mj("ports", session.id, "--revoke").returncode == 0
        with pytest.raises((OSError, http.client.IncompleteRead)):
            response.read(2**26)
    (second,) = session.get("/ports")["ports"]
    assert visit(second["url"], urlsplit(first["url"]).path).status == 404
    answer = session.post("/suspend", acknowledge_unpublished_work=True)
    assert answer["still_running"] == [f"{first['program']} on port {first['port']}"]
    assert answer["still_running"][0] in answer["warning"]
    assert session.wait()["outcome"] == "stopped"
    assert session.request("GET", "/ports").status == 409
    with pytest.raises(ConnectionRefusedError):
        visit(second["url"])


@pytest.mark.slow
def test_a_preview_is_on_the_tailnet_and_outlasts_the_daemon(tmp_path, project):
    tailscale = Tailscale(tmp_path)
    tailscale.report()
    tailscale.renew()
    daemon = Daemon(tmp_path / "daemon", '[phone]\nbind = "127.0.0.1:0"')
    daemon.env["PATH"] = f"{tmp_path}:{daemon.env['PATH']}"

    def from_a_phone(url):
        phone = http.client.HTTPSConnection(ADDRESS, url.port, context=tailscale.authority.trust)
        with closing(phone), suppress(ConnectionRefusedError):
            phone.request("GET", url.path)
            return phone.getresponse().headers["Set-Cookie"]

    with daemon:
        session = start_session(daemon, project)
        wait_until(lambda: daemon.call("GET", "/daemon")["tailnet"]["state"] == "serving")
        port = serve(session)
        url = urlsplit(port["url"])
        assert (url.scheme, url.hostname) == ("https", DOMAIN)
        daemon.stop()
        daemon.start()
        assert wait_until(lambda: from_a_phone(url)).endswith("; Secure")
        assert visit(port["local_url"]).status == 200
        daemon.mj("browsers", "--revoke-all")
        assert from_a_phone(url) is None
        assert url.path.strip("/") not in daemon.log
        assert "Traceback" not in daemon.log, daemon.log
