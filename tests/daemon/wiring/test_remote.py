"""Reaching a real daemon over real TLS. Only the `tailscale` command is a stand-in."""

import http.client
import json
import socket
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from tests.support.crashing_daemon import THOROUGH
from tests.support.daemon import Daemon
from tests.support.http_client import TIMEOUT, exchange
from tests.support.proxy import NAME, Tinyproxy
from tests.support.tailscale import ADDRESS, DOMAIN, Tailscale


@pytest.fixture(scope="module")
def tailscale(tmp_path_factory):
    tailscale = Tailscale(tmp_path_factory.mktemp("tailscale"))
    tailscale.report()
    tailscale.renew()
    return tailscale


def beside(tailscale, directory, settings=""):
    daemon = Daemon(directory, f'[phone]\nbind = "127.0.0.1:0"\n{settings}')
    daemon.env["PATH"] = f"{tailscale.directory}:{daemon.env['PATH']}"
    return daemon


@pytest.fixture(scope="module")
def running(tailscale, tmp_path_factory):
    with beside(tailscale, tmp_path_factory.mktemp("desk")) as daemon:
        check(daemon)
        yield daemon
    assert "Traceback" not in daemon.log
    assert "PRIVATE KEY" not in daemon.log


@pytest.fixture
def desk(running, tailscale):
    tailscale.report()
    tailscale.renew()
    assert check(running) == {"state": "serving", "url": f"https://{DOMAIN}:{port(running)}"}
    return running


@pytest.fixture
def laptop(desk, tailscale, tmp_path):
    """Another machine's `mj`, with no daemon of its own."""
    with closing(Daemon(tmp_path)) as laptop:
        laptop.env |= {
            "MJ_URL": f"https://{ADDRESS}:{port(desk)}",
            "MJ_TOKEN": desk.token,
            "SSL_CERT_FILE": str(tailscale.authority.root_file),
        }
        yield laptop
        assert not laptop.data_dir.exists()


def check(daemon):
    return daemon.call("POST", "/tailnet/check", {}, local=True)


def port(daemon):
    return urlsplit(daemon.url).port


def secure(daemon, tailscale, address=ADDRESS):
    connection = http.client.HTTPConnection(DOMAIN, port(daemon))
    plain = socket.create_connection((address, port(daemon)), TIMEOUT)
    connection.sock = tailscale.authority.trust.wrap_socket(plain, server_hostname=DOMAIN)
    return closing(connection)


def certificate(daemon, tailscale, address=ADDRESS):
    with secure(daemon, tailscale, address) as connection:
        return connection.sock.getpeercert(binary_form=True)


def test_a_phone_signs_in_with_the_advertised_link(desk, tailscale):
    invitation = json.loads(desk.mj("phone", "--json").stdout)
    url = f"https://{DOMAIN}:{port(desk)}"
    assert (invitation["url"], invitation["remote"]) == (url, True)
    with secure(desk, tailscale) as connection:
        assert exchange(connection, "GET", "/api/v1/sessions").status == 401
    with secure(desk, tailscale) as connection:
        answer = exchange(connection, "GET", invitation["link"].removeprefix(url))
        cookie, *attributes = answer.headers["Set-Cookie"].split("; ")
        assert "Secure" in attributes
        assert exchange(connection, "GET", "/api/v1/sessions", None, {"Cookie": cookie}).json == {
            "sessions": []
        }


@pytest.mark.skipif(not THOROUGH, reason="needs MJ_TEST_THOROUGH")
def test_mj_tells_the_address_and_the_code(desk):
    url, code = check(desk)["url"], desk.call("GET", "/sign-in")["code"]
    for command, mark in ((["phone"], "█"), (["daemon", "status"], "serving")):
        shown = desk.mj(*command).stdout
        assert [each for each in (url, code, mark) if each not in shown] == []
    assert json.loads(desk.mj("api-info", "--json").stdout)["tailnet_url"] == f"{url}/api/v1"


def test_mj_open_hands_the_browser_a_link_that_signs_it_in(desk, tmp_path, monkeypatch):
    browser = tmp_path / "browser"
    browser.write_text('#!/bin/sh\nprintf %s "$1" > "$0.link"\n')
    browser.chmod(0o755)
    monkeypatch.setitem(desk.env, "BROWSER", str(browser))
    assert desk.mj("open").stderr == f"Opened {desk.url}\n"
    link = browser.with_suffix(".link").read_text()
    with closing(desk.connect()) as connection:
        assert exchange(connection, "GET", link.removeprefix(desk.url)).status == 303


def test_a_renewed_certificate_serves_new_connections_and_cuts_no_old_one(desk, tailscale):
    with secure(desk, tailscale) as old:
        renewed = tailscale.renew()
        check(desk)
        assert certificate(desk, tailscale) == renewed != old.sock.getpeercert(binary_form=True)
        assert exchange(old, "GET", "/auth/session").status == 200
    (tailscale.directory / "key.pem").unlink()
    assert "not renewed" in check(desk)["problem"]
    assert certificate(desk, tailscale) == renewed


def test_logging_out_of_tailscale_closes_the_port(desk, tailscale):
    tailscale.report(BackendState="NeedsLogin")
    assert check(desk)["state"] == "unavailable"
    with pytest.raises(ConnectionRefusedError):
        certificate(desk, tailscale)
    assert "Only this machine can reach the viewer: Tailscale is logged" in desk.mj("phone").stderr


def test_tailscale_is_found_inside_its_mac_app(desk, tailscale):
    app = desk.home / "Applications/Tailscale.app/Contents/MacOS/Tailscale"
    app.parent.mkdir(parents=True)
    command = tailscale.directory / "tailscale"
    command.rename(app)
    try:
        assert DOMAIN in desk.mj("phone").stdout
    finally:
        app.rename(command)


def test_mj_runs_a_turn_on_a_remote_daemon(laptop, project):
    assert laptop.mj("workspaces", "create", "afar").returncode == 0
    made = laptop.mj("new", "--profile=scripted", f"--project-directory={project}")
    assert made.returncode == 0, made.stderr
    answered = laptop.mj("prompt", "--session", made.stdout.strip(), "say: from afar")
    assert (answered.returncode, "from afar" in answered.stdout) == (0, True), answered.stderr


@pytest.mark.slow
def test_mj_goes_through_the_proxy_of_its_environment(laptop, tailscale, tmp_path):
    tailscale.authority.issue(tmp_path, name=NAME)
    files = f'tls_cert = "{tmp_path}/cert.pem"\ntls_key = "{tmp_path}/key.pem"'
    with beside(tailscale, tmp_path / "far", files) as far, Tinyproxy(tmp_path / "proxy") as proxy:
        laptop.env |= {"MJ_URL": f"https://{NAME}:{port(far)}", "MJ_TOKEN": far.token}
        laptop.env["HTTPS_PROXY"] = proxy.url
        listed = laptop.mj("sessions")
        assert (listed.returncode, f"CONNECT {NAME}" in proxy.log) == (0, True), listed.stderr
        laptop.env["HTTPS_PROXY"] = proxy.url.replace("hunter2", "mistyped")
        refused = laptop.mj("sessions").stderr
        assert ("through the proxy" in refused, "mistyped" in refused) == (True, False)


def test_mj_refuses_a_certificate_from_a_stranger_or_for_another_host(laptop, desk, tailscale):
    trusted = laptop.env.pop("SSL_CERT_FILE")
    assert "is not trusted, so nothing was sent" in laptop.mj("sessions").stderr
    laptop.env["SSL_CERT_FILE"] = trusted
    tailscale.renew(address="127.0.0.3")
    check(desk)
    assert "IP address mismatch" in laptop.mj("sessions").stderr


def test_mj_says_when_the_token_is_wrong_or_a_command_is_only_local(laptop, tmp_path):
    (tmp_path / "token").write_text("stale\r\n", encoding="utf-8-sig")
    refused = laptop.mj("sessions", "--token-file", tmp_path / "token")
    assert (refused.returncode, "not this daemon's API token" in refused.stderr) == (1, True)
    assert "only on the daemon's machine" in laptop.mj("daemon", "stop").stderr


@pytest.mark.slow
def test_a_configured_certificate_wins_and_is_read_again_when_it_changes(tailscale, tmp_path):
    first = tailscale.authority.issue(tmp_path)
    files = f'tls_cert = "{tmp_path}/cert.pem"\ntls_key = "{tmp_path}/key.pem"'
    with beside(tailscale, tmp_path, files) as daemon:
        assert check(daemon)["state"] == "off"
        (tmp_path / "key.pem").write_text("half written")
        assert certificate(daemon, tailscale, "127.0.0.1") == first
        second = tailscale.authority.issue(tmp_path)
        assert certificate(daemon, tailscale, "127.0.0.1") == second
