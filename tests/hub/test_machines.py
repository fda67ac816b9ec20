"""Two real daemons publish to a real hub over TLS, seen in Chromium."""

import json
import socket
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium
from tests.support.daemon import Daemon, wait_until
from tests.support.delegation import steps
from tests.support.hub import Hub, self_signed
from tests.support.push_service import PushService
from tests.support.repositories import make_repository
from tests.support.sessions import start_session
from tests.support.spending import MODEL
from tests.support.watching import ClaudeTranscript, answer

PUBLISH = "/api/v1/relay/publish"
TIMEOUT = {"timeout": 60_000}

# Chromium's own subscription needs its vendor's servers, so the page is handed the stand-in's.
SUBSCRIBE = """
const made = { ...%s, toJSON() { return { ...this }; }, unsubscribe() { delete localStorage.on; } };
PushManager.prototype.getSubscription = async () => (localStorage.on ? made : null);
PushManager.prototype.subscribe = async (options) => {
  localStorage.on = options.applicationServerKey;
  return made;
};
"""
AWAIT_SHOWING = """() => {
  const show = registration.showNotification.bind(registration);
  self.shown = new Promise((resolve) => {
    registration.showNotification = (title, options) =>
      show(title, options).then(() => resolve([title, options.data]));
  });
}"""


@pytest.fixture
def world(tmp_path):
    tls = self_signed(tmp_path / "tls")
    trust = {"SSL_CERT_FILE": str(tls[0])}
    options = "--auth", "--push-delay=0", "--push-host=127.0.0.1"
    with PushService(tls) as service, Hub(tmp_path / "hub", *options, tls=tls, **trust) as hub:
        issued, url = hub.issue(), hub.url.replace("https", "wss")
        server = Daemon(tmp_path / "server")
        server.env |= {"IRRLICHT_RELAY_URL": url, "IRRLICHT_RELAY_TOKEN": issued["token"], **trust}
        with Daemon(tmp_path / "laptop") as laptop, server:
            link = hub.mj("invite").stdout.split()[-1]
            distrustful = laptop.mj("hub", "enroll", link)
            assert "certificate is not trusted" in distrustful.stderr
            enrolled = laptop.mj("hub", "enroll", link, "--ca", tls[0], "--label", "the laptop")
            assert "as the laptop: connected" in enrolled.stdout, enrolled.stderr
            project = make_repository(tmp_path / "parser")
            answer(laptop, True, "claude-code/transcripts")
            yield SimpleNamespace(
                hub=hub,
                laptop=laptop,
                server=server,
                service=service,
                url=url,
                ca=tls[0].read_text(),
                issued=issued,
                token=hub.issue()["token"],
                watched=ClaudeTranscript(laptop.home, project).prompt("Fix the lexer"),
                managed=start_session(server, project, title="Port the parser"),
            )
            for log in (hub.log, laptop.log, server.log):
                assert "Traceback" not in log, log
                assert "mjh_" not in log


def spending():
    counts = {"inputTokens": 100_000, "outputTokens": 20_000}
    meta = {"quota": {"model_usage": [{"model": MODEL, "token_count": counts}]}}
    result = {"stopReason": "end_turn", "usage": counts, "_meta": meta}
    return steps("say: paid", f"reply: {json.dumps({'result': result})}")


def link_of(daemon, state):
    def reached():
        link = daemon.monitor("GET", PUBLISH).json
        return link.get("state") == state and link

    return wait_until(reached, f"the link to be {state}")


def put(daemon, **settings):
    return daemon.monitor("PUT", PUBLISH, {"enabled": True, **settings})


@pytest.mark.slow
def test_two_machines_from_enrolment_to_revocation(world):
    """One test, since each step starts from where the last left three processes."""
    managed_sessions_are_published_only_with_consent(world)
    a_paired_browser_shows_both_machines_and_a_question_on_either_is_pushed(world)
    daemons_carry_on_without_the_hub_and_refill_it(world)
    publishing_is_changed_live(world)
    a_revoked_daemon_is_told_and_its_new_token_outlasts_the_seed(world)


def managed_sessions_are_published_only_with_consent(world):
    link_of(world.server, "connected")
    assert list(wait_until(lambda: world.hub.sessions(world.token))) == [world.watched.id]
    assert world.server.mj("permissions", "grant", "mjolnir").returncode == 0
    wait_until(lambda: world.managed.id in world.hub.sessions(world.token))


def a_paired_browser_shows_both_machines_and_a_question_on_either_is_pushed(world):
    device = world.service.device()
    invitation = json.loads(world.hub.mj("pair", "--json").stdout)
    with chromium("--ignore-certificate-errors") as browser:
        context = browser.new_context(permissions=["notifications"])
        context.add_init_script(SUBSCRIBE % json.dumps(device.subscription))
        page = context.new_page()
        page.goto(invitation["pair_url"])
        page.get_by_role("button", name="Pair").click()
        page.get_by_role("button", name="Turn on").click()
        expect(page.get_by_text("Notifications are on")).to_be_visible(**TIMEOUT)
        key = page.evaluate("localStorage.on")

        page.get_by_role("link", name="Fleet").click()
        rows, host = page.locator("[data-row]"), socket.gethostname().partition(".")[0]
        expect(rows.filter(has_text="Fix the lexer")).to_contain_text("the laptop", **TIMEOUT)
        expect(rows.filter(has_text="Port the parser")).to_contain_text(host, **TIMEOUT)

        world.managed.turn(spending())
        assert device.next_notice(key)["title"] == f"Port the parser finished on {host}"
        [spent] = world.server.call("GET", "/fleet")["sessions"]
        assert spent["cost_usd"] > 0.01
        cost = f"${spent['cost_usd']:.2f}"
        expect(rows.filter(has_text="Port the parser")).to_contain_text(cost, **TIMEOUT)

        world.watched.reply("Should I keep the old grammar?")
        notice = device.next_notice(key)
        assert notice["title"] == "parser needs you on the laptop"
        assert "keep the old grammar?" in notice["body"]
        expect(page.locator(".asks")).to_contain_text("old grammar?", **TIMEOUT)
        world.managed.prompt("ask")
        asked = device.next_notice(key)
        assert (asked["event"], asked["session_id"]) == ("waiting", world.managed.id)

        devtools, registrations = context.new_cdp_session(page), []
        devtools.on("ServiceWorker.workerRegistrationUpdated", registrations.append)
        devtools.send("ServiceWorker.enable")
        wait_until(
            lambda: page.evaluate("1") and any(each["registrations"] for each in registrations)
        )
        worker = next(one for each in registrations for one in each["registrations"])
        message = {"registrationId": worker["registrationId"], "data": json.dumps(notice)}
        context.service_workers[0].evaluate(AWAIT_SHOWING)
        devtools.send("ServiceWorker.deliverPushMessage", {"origin": world.hub.url, **message})
        title, address = context.service_workers[0].evaluate("self.shown")
        assert title == notice["title"]
        sessionless = context.service_workers[0].evaluate("addressOf({ event: 'finished' })")
        assert sessionless == "/#/tasks"
        page.goto(world.hub.url + address)
        expect(page.get_by_role("heading", level=1)).to_contain_text("Fix the lexer", **TIMEOUT)
        a_machine_that_disconnects_is_shown_as_offline(world, page)
        signing_out_forgets_the_token_and_a_bad_one_does_no_harm(world, page)


def signing_out_forgets_the_token_and_a_bad_one_does_no_harm(world, page):
    page.get_by_role("button", name="Sign out").click()
    for typed, shown in (("t\u2603ken", "neither a pairing code"), (world.token, "the laptop")):
        page.get_by_label("Pairing code or token").fill(typed)
        assert page.evaluate("Object.keys(localStorage)") == []
        page.get_by_role("button", name="Sign in").click()
        expect(page.locator("main")).to_contain_text(shown, **TIMEOUT)


def a_machine_that_disconnects_is_shown_as_offline(world, page):
    world.laptop.stop()
    expect(page.get_by_role("heading", name="the laptop is offline")).to_be_visible(**TIMEOUT)
    page.goto(world.hub.url)
    listed = page.get_by_role("list", name="Machines").get_by_role("listitem")
    expect(listed.filter(has_text="the laptop")).to_contain_text("is offline, since", **TIMEOUT)
    expect(listed).to_have_count(2)
    world.laptop.start()
    expect(listed.filter(has_text="offline")).to_have_count(0, **TIMEOUT)


def daemons_carry_on_without_the_hub_and_refill_it(world):
    world.hub.stop()
    link_of(world.laptop, "disconnected")
    world.watched.prompt("Yes")
    world.hub.start()

    def states():
        return {name: each["state"] for name, each in world.hub.sessions(world.token).items()}

    wait_until(lambda: states() == {world.watched.id: "working", world.managed.id: "waiting"})


def publishing_is_changed_live(world):
    laptop, good = world.laptop, {"url": world.url, "token": world.token, "ca": world.ca}
    for bad in ({"url": "hub.example.com"}, {"url": f"{world.url}?token=x"}, {"ca": "x"}):
        assert put(laptop, **good | bad).status == 400
    before = link_of(laptop, "connected")
    put(laptop, **good | {"token": "wrong"})
    assert "4401" in link_of(laptop, "auth_failed")["error"]
    for untrusted in ({"ca": ""}, {"url": world.url.replace("127.0.0.1", "localhost")}):
        put(laptop, **good | untrusted)
        assert "TLS failed" in link_of(laptop, "disconnected")["error"]
    assert put(laptop, **good).json["state"] == "connecting"
    assert link_of(laptop, "connected")["daemonId"] == before["daemonId"]
    assert put(laptop, **good).json["state"] == "connected"
    assert laptop.mj("hub", "leave").returncode == 0
    assert laptop.monitor("GET", PUBLISH).json == {"enabled": False}
    wait_until(lambda: world.watched.id not in world.hub.sessions(world.token))


def a_revoked_daemon_is_told_and_its_new_token_outlasts_the_seed(world):
    world.hub.operate("DELETE", f"/tokens/{world.issued['token_id']}")
    before = link_of(world.server, "auth_failed")
    put(world.server, url=world.url, token=world.token)
    world.server.stop()
    world.server.start()
    assert link_of(world.server, "connected")["daemonId"] == before["daemonId"]
