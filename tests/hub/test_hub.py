"""A real hub, with simulated daemons and clients. Each test keeps to workspaces of its own."""

import signal
import subprocess
import uuid
from unittest.mock import ANY

import pytest
from wsproto.events import TextMessage

from tests.support.daemon import wait_until
from tests.support.hub import Hub, HubPeer
from tests.support.push_service import PushService
from tests.support.watching import STREAM
from tests.support.websocket import WebSocketClient


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    options = "--auth", "--push-delay=0", "--push-host=127.0.0.1"
    with Hub(tmp_path_factory.mktemp("hub"), *options) as hub:
        yield hub
        assert "Traceback" not in hub.log, hub.log
        assert "mjh_" not in hub.log


@pytest.fixture
def workspace():
    return uuid.uuid4().hex


@pytest.fixture
def token(hub, workspace):
    return hub.issue(workspace)["token"]


@pytest.fixture(scope="module")
def service():
    with PushService() as service:
        yield service


def subscribed(hub, service, token):
    device = service.device()
    assert hub.request("POST", "/push/subscriptions", token, device.subscription).status == 201
    return device


def push_key(hub):
    return hub.request("GET", "/push/info").json["vapid_public_key"]


def test_a_client_gets_the_cache_then_changes_then_the_daemons_leaving(hub, token):
    first = {"session_id": "one", "state": "ready", "project_name": "parser"}
    daemon = HubPeer(hub, token, daemon_id="d", daemon_label="laptop")
    assert daemon.answer == {"type": "hello_ack", "accepted_version": 1}
    daemon.say(type="daemon_snapshot", sessions=[first], agents=[{"name": "codex"}])
    listed = wait_until(lambda: hub.sessions(token))
    assert listed == {"one": {**first, "daemon_id": "d", "daemon_label": "laptop"}}
    assert hub.request("GET", f"/agents?token={token}").json == [{"name": "codex"}]
    with HubPeer(hub, token) as client:
        laptop = {"daemon_id": "d", "daemon_label": "laptop", "status": "connected", "since": ANY}
        assert next(client) == {"type": "snapshot", "daemons": [laptop]}
        assert next(client)["msg"]["session"] == first
        with daemon:
            daemon.say(type="push", msg={"type": "focus_requested", "session": first})
            daemon.say(type="push", source="another", msg={"type": "permissions_updated"})
            daemon.say(type="daemon_snapshot", sessions=[{**first, "session_id": "two"}])
            told = client.until_told("two")
        *told, status = told + client.until(lambda frame: frame["type"] == "daemon_status")
    kinds = ["permissions_updated", "session_deleted", "session_created", "session_deleted"]
    assert [(each["source"], each["msg"]["type"]) for each in told] == [("d", k) for k in kinds]
    assert (status["status"], status["since"] > 0) == ("disconnected", True)
    assert hub.sessions(token) == {}


@pytest.mark.slow
def test_a_machine_is_listed_as_offline_across_a_crash_until_its_token_is_revoked(tmp_path):
    def machines():
        listed = hub.request("GET", "/sessions", reader).json["daemons"]
        return {each["daemon_label"]: each["status"] for each in listed}

    with Hub(tmp_path, "--auth") as hub:
        issued, reader = hub.issue(), hub.issue()["token"]
        with HubPeer(hub, issued["token"], daemon_id="a", daemon_label="laptop"):
            assert machines() == {"laptop": "connected"}
        desk = {"daemon_id": "b", "daemon_label": "desk"}
        with HubPeer(hub, reader, **desk), HubPeer(hub, reader, **desk):
            wait_until(lambda: machines() == {"laptop": "disconnected", "desk": "connected"})
            rows = [each.split() for each in hub.mj("machines").stdout.splitlines()[1:]]
            assert [(each[1], *each[-2:]) for each in rows] == [
                ("online", "0", "desk"),
                ("offline", "-", "laptop"),
            ]
            hub.stop(signal.SIGKILL)
        hub.start()
        assert machines() == {"laptop": "disconnected", "desk": "disconnected"}
        hub.mj("revoke", issued["token_id"])
        with HubPeer(hub, reader) as client:
            assert next(client)["daemons"] == [{**desk, "status": "disconnected", "since": ANY}]
        assert "Traceback" not in hub.log


def test_a_workspace_sees_and_hears_nothing_of_another(hub, service, token):
    other = hub.issue(uuid.uuid4().hex)["token"]
    device, their_device = subscribed(hub, service, token), subscribed(hub, service, other)
    with (
        HubPeer(hub, token) as early,
        HubPeer(hub, other, daemon_id="same", daemon_label="secret") as theirs,
        HubPeer(hub, token, daemon_id="same") as ours,
    ):
        theirs.say(type="daemon_snapshot", sessions=[], agents=[{"name": "secret"}])
        theirs.show("secret", "waiting")
        assert their_device.next_notice(push_key(hub))["session_id"] == "secret"
        with HubPeer(hub, token) as late:
            ours.show("ours", "waiting")
            seen = [early.until_told("ours"), late.until_told("ours")]
        seen += [hub.request("GET", path, token).json for path in ("/sessions", "/agents")]
        assert device.next_notice(push_key(hub))["session_id"] == "ours"
    assert "secret" not in str(seen)
    assert len(hub.request("GET", "/push/subscriptions", token).json["subscriptions"]) == 1


def test_an_id_stays_its_daemons_even_while_that_is_away(hub, workspace, token):
    other = hub.issue(workspace)["token"]
    with HubPeer(hub, token, daemon_id="keyed", daemon_key="k") as first:
        with HubPeer(hub, token, daemon_id="keyed", daemon_key="guess") as rival:
            assert rival.close_code == 4403
        with HubPeer(hub, other, daemon_id="keyed", daemon_key="k") as again:
            assert again.answer
            assert first.closed_with() == 4409
            again.show("s")
            wait_until(lambda: hub.sessions(token))
    with HubPeer(hub, token, daemon_id="plain") as plain:
        assert plain.answer
    with HubPeer(hub, other, daemon_id="plain") as rival:
        assert rival.close_code == 4403


def test_nothing_that_a_client_says_reaches_a_daemon_or_the_cache(hub, token):
    with HubPeer(hub, token, daemon_id="d") as daemon, HubPeer(hub, token) as client:
        client.show("forged")
        client.send(TextMessage("the end"))
        assert client.closed_with() == 4400
        assert hub.sessions(token) == {}
        daemon.send(TextMessage("the end"))
        assert list(daemon) == []


@pytest.mark.parametrize(
    ("text", "code"),
    [("{", 4400), ('{"type": "push", "msg": 1}', 4400), ("x" * (2**22 + 1), 1009)],
    ids=["not JSON", "misshapen", "oversized"],
)
def test_a_bad_frame_closes_only_its_own_link(hub, token, text, code):
    with HubPeer(hub, token, daemon_id="good") as good, HubPeer(hub, token) as client:
        with HubPeer(hub, token, daemon_id="bad") as bad:
            bad.send(TextMessage(text))
            assert bad.closed_with() == code
        good.show("s")
        assert client.until_told("s")[-1]["source"] == "good"


def test_a_stranger_may_send_only_a_short_hello(hub):
    for text, code in (("x" * 9000, 1009), ('{"type": "daemon_snapshot"}', 4400)):
        with WebSocketClient(hub.url + STREAM) as stranger:
            stranger.send(TextMessage(text))
            assert (list(stranger), stranger.close_code) == ([], code)


def test_a_client_that_does_not_read_holds_nobody_up_and_then_catches_up(hub, token):
    with (
        HubPeer(hub, token, receive_buffer=4096) as slow,
        HubPeer(hub, token) as quick,
        HubPeer(hub, token, daemon_id="d") as daemon,
    ):
        for number in range(200):
            daemon.show("s", count=number, ballast="x" * 100_000)
            quick.until_told("s", count=number)
        assert len(slow.until_told("s", count=199)) < 150


def test_revoking_a_token_closes_its_links_and_ends_its_pushes(hub, service, workspace, token):
    rights = "--can=read", "--can=publish"
    doomed = hub.mj("issue", "old laptop", "--workspace", workspace, *rights).stdout.strip()
    subscribed(hub, service, doomed)
    listed = hub.mj("tokens", "--workspace", workspace).stdout.splitlines()
    assert [line.endswith("old laptop") for line in listed] == [False, False, True]
    with HubPeer(hub, doomed, daemon_id="d") as daemon, HubPeer(hub, doomed) as client:
        daemon.show("s")
        client.until_told("s")
        hub.mj("revoke", listed[-1].split()[1])
        assert hub.sessions(token) == {}
        assert (daemon.closed_with(), client.closed_with()) == (4401, 4401)
    for bad in (doomed, None):
        with HubPeer(hub, bad) as refused:
            assert refused.close_code == 4401
        for path in ("/sessions", "/agents", "/push/subscriptions"):
            assert hub.request("GET", path, bad).status == 401
    assert hub.request("GET", "/version").status == 200
    with HubPeer(hub, token, daemon_id="d") as heir:
        assert heir.answer


def test_codes_pair_and_enrol_into_their_issuers_workspace(hub, workspace, token):
    pairing = hub.request("POST", "/push/pairings", token)
    enrolment = hub.request("POST", "/enroll/requests", token)
    assert (pairing.status, enrolment.status, pairing.json["expires_in"]) == (201, 201, 600)
    code = enrolment.json["code"]
    assert enrolment.json["enroll_url"] == f"{hub.url}/enroll/{code}"
    assert hub.request("GET", f"//enroll/{code}").body == hub.request("GET", "//pair/no/").body
    assert hub.request("POST", "/push/pair", body={"code": code}).status == 401
    paired = hub.request("POST", "/push/pair", body={"code": pairing.json["code"], "label": "a"})
    enrolled = hub.request("POST", "/enroll/redeem", body={"code": code, "label": "b"}).json
    assert paired.json["vapid_public_key"] == push_key(hub)
    stored = {each["id"]: each["workspace"] for each in hub.operate("GET", "/tokens")["tokens"]}
    assert stored[paired.json["token_id"]] == stored[enrolled["token_id"]] == workspace
    assert hub.request("POST", "/enroll/requests").status == 401


def rights_in_use(hub, token):
    with HubPeer(hub, token) as reader, HubPeer(hub, token, daemon_id=uuid.uuid4().hex) as daemon:
        reads, publishes = bool(reader.answer), bool(daemon.answer)
    for method, path, is_allowed in [
        ("GET", "/sessions", reads),
        ("GET", "/agents", reads),
        ("GET", "/push/subscriptions", reads),
        ("POST", "/push/pairings", reads),
        ("POST", "/enroll/requests", publishes),
    ]:
        assert (hub.request(method, path, token).status != 403) == is_allowed, path
    return {"read": reads, "publish": publishes}


def test_an_enrolled_machine_only_publishes_and_a_paired_browser_only_reads(hub):
    def redeemed(invite, redeem):
        code = hub.operate("POST", invite, {})["code"]
        return hub.request("POST", redeem, body={"code": code}).json["token"]

    machine = redeemed("/enroll/requests", "/enroll/redeem")
    browser = redeemed("/push/pairings", "/push/pair")
    assert rights_in_use(hub, machine) == {"read": False, "publish": True}
    assert rights_in_use(hub, browser) == {"read": True, "publish": False}


def test_an_issued_token_has_the_rights_named_or_else_the_first_that_it_uses(hub):
    both = hub.mj("issue", "both", "--can", "read", "--can", "publish").stdout.strip()
    plain = hub.mj("issue", "plain").stdout.strip()
    assert rights_in_use(hub, both) == {"read": True, "publish": True}
    with HubPeer(hub, plain, daemon_id="first") as daemon:
        assert daemon.answer
    hub.stop()
    hub.start()
    assert rights_in_use(hub, plain) == {"read": False, "publish": True}
    assert "read, publish" in hub.mj("tokens").stdout


def test_subscriptions_are_checked_tested_and_dropped(hub, service, token):
    def listed():
        return hub.request("GET", "/push/subscriptions", token).json["subscriptions"]

    kept, expired = subscribed(hub, service, token), subscribed(hub, service, token)
    for change in ({"endpoint": "https://localhost/x"}, {"keys": {"p256dh": "x", "auth": "y"}}):
        refused = hub.request("POST", "/push/subscriptions", token, kept.subscription | change)
        assert refused.status == 400
    service.statuses[expired.path] = 410
    deliveries = hub.request("POST", "/push/test", token).json["deliveries"]
    assert ["error" in each for each in deliveries] == [False, True]
    assert kept.next_notice(push_key(hub))["event"] == "test"
    assert [each["endpoint"] for each in listed()] == [kept.subscription["endpoint"]]
    assert hub.request("DELETE", "/push/subscriptions", token).status == 204
    assert listed() == []


@pytest.mark.slow
def test_a_restart_keeps_tokens_and_subscriptions_and_pushes_only_what_is_new(hub, service, token):
    device, key = subscribed(hub, service, token), push_key(hub)
    old, told, missed = ({"session_id": name, "state": "waiting"} for name in "abc")
    with HubPeer(hub, token, daemon_id="d") as daemon:
        daemon.say(type="daemon_snapshot", sessions=[old])
        daemon.show(**told)
        assert device.next_notice(key)["session_id"] == "b"
        hub.stop()
    stored = b"".join(file.read_bytes() for file in hub.root.rglob("hub.sqlite3*"))
    assert stored
    assert token.encode() not in stored
    hub.start()
    with HubPeer(hub, token, daemon_id="d") as daemon:
        daemon.say(type="daemon_snapshot", sessions=[old, told, missed])
        assert device.next_notice(key)["session_id"] == "c"
        daemon.show("c", "error")
        assert device.next_notice(key)["event"] == "failed"


@pytest.mark.slow
def test_without_auth_it_serves_only_loopback_and_makes_no_codes(tmp_path):
    hub = Hub(tmp_path)
    refused = subprocess.run(hub.command("0.0.0.0:0"), env=hub.env, capture_output=True, timeout=90)
    assert (refused.returncode, b"needs --auth" in refused.stderr) == (1, True)
    with hub, HubPeer(hub, daemon_id="d") as daemon:
        daemon.show("s")
        wait_until(hub.sessions)
        for header in ({"Host": "example.com"}, {"Origin": "https://example.com"}):
            assert hub.request("GET", "/sessions", headers=header).status == 403
        assert hub.request("GET", "/push/info").json["enabled"] is False
        assert hub.request("GET", "//pair/AAAA-AAAA/").status == 403
        for path in ("/push/pairings", "/push/pair", "/enroll/requests", "/enroll/redeem"):
            assert hub.request("POST", path, body={"code": "AAAA-AAAA"}).status == 403
