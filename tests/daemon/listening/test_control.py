import http.client
import os
import shutil
import socket
import ssl
import subprocess
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import psutil
import pytest

from mjolnir.system.unix_socket import socket_address
from tests.support.daemon import Daemon, wait_until
from tests.support.http_client import EventReader, UnixConnection, exchange

SAMPLE = Path(__file__).with_name("sample_application.py")
MEGABYTE = 2**20


@contextmanager
def serving(tmp_path, config_text=""):
    with closing(Daemon(tmp_path, config_text)) as daemon:
        yield daemon.start(application=f"--python={SAMPLE}")
    assert "Traceback" not in daemon.log


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as daemon:
        yield daemon


def status(server):
    return server.call("GET", "/daemon", local=True)


def memory(server):
    return psutil.Process(server.pid).memory_info().rss


def test_the_port_needs_the_token_and_the_socket_does_not(server):
    refused = server.request("GET", "/daemon", headers={"Authorization": None})
    assert (refused.status, refused.headers["Mj-Api-Version"]) == (401, "1")
    assert refused.headers["Cache-Control"] == "no-store"
    assert server.call("GET", "/daemon")["pid"] == status(server)["pid"]
    assert os.stat(server.locations.socket).st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("headers", "expected"),
    [({"Content-Length": 300 * MEGABYTE}, 413), ({}, 413), ({"Authorization": None}, 401)],
    ids=["sized", "chunked", "stranger"],
)
def test_a_client_sending_a_huge_body_reads_its_refusal_and_costs_no_memory(
    server, headers, expected
):
    before, peaks = memory(server), []

    def body():
        for _ in range(300):
            yield bytes(MEGABYTE)
        peaks.append(memory(server))

    response = server.request("POST", "/weigh", body(), headers=headers)
    assert (response.status, list(response.json)) == (expected, ["error"])
    assert peaks[0] - before < 20 * MEGABYTE


def test_a_client_that_drops_is_forgotten(server):
    with closing(server.connect(local=True)) as connection:
        connection.request("GET", "/api/v1/wait")
        wait_until(lambda: status(server)["waiting"] == 1)
    wait_until(lambda: status(server)["waiting"] == 0)


def test_a_file_arrives_whole(server):
    content = os.urandom(5 * MEGABYTE)
    (server.home / "file").write_bytes(content)
    assert server.request("GET", "/file").body == content


def test_subscribers_that_never_read_cost_little_and_hold_nobody_up(server):
    before = memory(server)
    with ExitStack() as stack:
        for _ in range(5):
            stack.enter_context(server.events("/events/500"))
        with server.events("/events/500") as healthy:
            assert [event.id for event in healthy.until("end")] == [*range(500), None]
        assert memory(server) - before < 20 * MEGABYTE
        assert status(server)["clients"] > 5
    wait_until(lambda: status(server)["clients"] == 1)


@pytest.mark.skipif(not shutil.which("nginx"), reason="needs nginx")
def test_a_stream_flows_through_a_buffering_proxy(server, tmp_path):
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    with socket_address(str(tmp_path / "proxy.sock")) as address:
        (tmp_path / "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; events {} http { access_log off;"
            + "".join(f"{kind}_temp_path {kind};" for kind in kinds)
            + f"server {{ listen unix:{address}; location / {{ proxy_pass {server.url}; }} }} }}"
        )
        proxy = subprocess.Popen(["nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"])
        try:
            wait_until((tmp_path / "nginx.pid").exists, "nginx")
            token = {"Authorization": f"Bearer {server.token}"}
            with EventReader(UnixConnection(address, 30), "/api/v1/events/0", token) as stream:
                assert stream.response.readline() == b": keepalive\n"
                assert next(stream).event == "end"
        finally:
            proxy.kill()
            proxy.wait()


def test_stopping_ends_streams_answers_waits_and_removes_the_socket(tmp_path):
    with (
        serving(tmp_path) as server,
        server.events("/events/0") as stream,
        server.events("/events/500"),
        closing(server.connect(local=True)) as waiting,
    ):
        stream.until("end")
        waiting.request("GET", "/api/v1/wait")
        wait_until(lambda: status(server)["waiting"] == 1)
        server.stop()
        assert stream.response.read() == b""
        assert waiting.getresponse().status == 503
        assert not os.path.exists(server.locations.socket)


def test_a_taken_port_leaves_the_socket_serving(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        with serving(tmp_path, f'[phone]\nbind = "{address}"') as server:
            problem = f"cannot listen on {address}: Address already in use"
            assert status(server)["viewer"] == {"url": None, "problem": problem}


def test_a_disabled_port_is_no_problem(tmp_path):
    with serving(tmp_path, "[phone]\nenabled = false") as server:
        assert status(server)["viewer"] == {"url": None, "problem": None}


def tls_config(directory):
    files = f'tls_cert = "{directory}/cert.pem"\ntls_key = "{directory}/key.pem"'
    return f'[phone]\nbind = "127.0.0.1:0"\n{files}'


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_certificate_turns_on_https(tmp_path):
    subprocess.run(
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
        " -addext subjectAltName=IP:127.0.0.1",
        shell=True,
        cwd=tmp_path,
        check=True,
        capture_output=True,
    )
    trust = ssl.create_default_context(cafile=tmp_path / "cert.pem")
    with serving(tmp_path, tls_config(tmp_path)) as server:
        token = {"Authorization": f"Bearer {server.token}"}
        host = server.url.removeprefix("https://")
        with closing(http.client.HTTPSConnection(host, context=trust)) as connection:
            assert exchange(connection, "POST", "/api/v1/weigh", b"abc", token).json == 3
            huge = bytes(20 * MEGABYTE)
            assert exchange(connection, "POST", "/api/v1/weigh", huge, token).status == 413
            with EventReader(connection, "/api/v1/events/50", token) as stream:
                assert len(stream.until("end")) == 51
                server.stop()
                assert stream.response.read() == b""


def test_a_bad_certificate_is_explained(tmp_path):
    for name in ("cert.pem", "key.pem"):
        (tmp_path / name).write_text("nonsense")
    with serving(tmp_path, tls_config(tmp_path)) as server:
        assert "not a PEM certificate" in status(server)["viewer"]["problem"]
