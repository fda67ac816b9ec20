"""Limits on how much may pile up."""

import itertools
import json
from types import SimpleNamespace

import pytest
from twisted.internet.defer import Deferred, succeed
from twisted.internet.task import Clock

from mjolnir.delegation.review.replies import findings_in
from mjolnir.forges.api import Api, ApiResponse, ApiToken
from mjolnir.github.listings import ForgeListing, ListingReader
from mjolnir.hub.frames import Hello, Push
from mjolnir.hub.outbox import ClientOutbox
from mjolnir.hub.tokens import HubTokens
from mjolnir.hub.workspace import HubWorkspace
from mjolnir.model.errors import Conflict, Failed
from mjolnir.monitor.reading.bounds import remember
from mjolnir.notify.fan_out import FanOut
from mjolnir.protocol.state import JournalState
from mjolnir.store.github import ListingCursor
from mjolnir.store.notifications import Subscription, add_subscription
from mjolnir.worker.tools.calls import ToolCalls
from tests.support.memory import result_of
from tests.support.workers import Worker, state_of


@pytest.fixture
def link(archive, tmp_path):
    worker = Worker(archive, tmp_path)
    yield worker.run()
    worker.clean_up()


def test_background_tasks_and_open_questions(link):
    tasks = [{"sessionUpdate": "async_task_spawned", "asyncTaskId": f"t{n}"} for n in range(257)]
    link.turn(f"updates: {json.dumps(tasks)}")
    assert len(state_of(link).tasks) == 256

    def question(number):
        return f"raw: {json.dumps({'id': f'q{number}', 'method': 'elicitation/create'})}"

    link.prompt(f"steps: {json.dumps([*map(question, range(65)), 'hang'])}")
    link.wait_for("notice", text="The agent's question was refused: 64 others are waiting.")
    assert len(link.found("asked")) == 64


def test_tool_calls_and_their_arguments():
    calls, refusals = ToolCalls(SimpleNamespace(state=JournalState())), []

    def call(text):
        offer = {"name": "server", "for_agent": True}
        calls.make(offer, "tool", {"a": text}, lambda text, failed: refusals.append(text))

    longest = "x" * (4 * 2**20 - len('{"a":""}\n'))
    for text in (longest, f"{longest}x", *map(str, range(64))):
        call(text)
    assert len(calls.open) == 64
    assert refusals == [
        "The arguments are longer than 4194304 bytes.",
        "64 calls are waiting for Mjolnir already.",
    ]


def test_findings():
    assert len(findings_in(json.dumps({"findings": ["Wrong"] * 50}))) == 50
    assert findings_in(json.dumps({"findings": ["Wrong"] * 51})) is None


def test_notifications_under_way():
    slow = [Deferred() for _ in range(201)]
    made = Deferred.fromCoroutine(FanOut().make([("push", lambda d=each: d) for each in slow]))
    for each in slow:
        each.callback(None)
    errors = [delivery.error for delivery in result_of(made)]
    assert errors == [None] * 200 + ["200 notifications are still under way"]


def test_push_subscriptions(memory):
    def subscribe(name):
        memory.write(add_subscription, Subscription(name, "", None, name, "key", "secret", 0))

    for number in range(100):
        subscribe(str(number))
    with pytest.raises(Conflict, match="100 subscriptions"):
        subscribe("one more")


def test_daemon_ids_in_a_hubs_workspace(memory):
    tokens = HubTokens(memory.clock, SimpleNamespace(write=lambda *change: succeed(None)))
    assert all(tokens.claim("team", None, Hello("", str(number))) for number in range(10_000))
    with pytest.raises(Conflict, match="10000 daemons"):
        tokens.claim("team", None, Hello("", "one more"))


@pytest.mark.parametrize(("size", "fitting"), [(0, 5000), (2**20 - 200, 32)])
def test_sessions_that_a_hub_keeps_for_a_daemon(size, fitting, memory):
    def show(name):
        session = {"session_id": name, "state": "ready", "padding": "x" * size}
        workspace.apply(daemon, Push({"type": "session_updated", "session": session}, session))

    deaf = SimpleNamespace(see=lambda *summary, is_baseline: None, lose=lambda *session: None)
    workspace = HubWorkspace(memory.clock, deaf, lambda name: [], "team")
    with workspace.publishing("laptop", "Laptop", False, None) as daemon:
        for number in range(fitting):
            show(str(number))
        with pytest.raises(Conflict, match="more sessions"):
            show("one more")


def test_messages_that_a_hub_owes_a_client():
    aborted = []
    outbox = ClientOutbox(SimpleNamespace(full=True, abort=lambda: aborted.append(True)))
    for number in range(100_000):
        outbox.put(number, "text")
    assert not aborted
    outbox.put("one more", "text")
    assert aborted


def github(answer):
    """An API whose server answers the request of each number so."""
    numbers = itertools.count()
    return Api(Clock(), lambda *request: succeed(answer(next(numbers))))


def test_redirects_from_github():
    def ask(redirects):
        moved, found = ApiResponse(301, {"location": "/next"}, b""), ApiResponse(200, {}, b"{}")
        api = github(lambda number: moved if number < redirects else found)
        return result_of(api.ask("https://github.invalid", "/", ApiToken("secret", "account")))

    assert ask(3).status == 200
    with pytest.raises(Failed, match="more than 3 times"):
        ask(4)


@pytest.mark.parametrize("pages", [10, 11])
def test_pages_of_a_github_listing(pages):
    def page(number):
        link = {"link": '</next>; rel="next"'} if number + 1 < pages else {}
        return ApiResponse(200, link, b"[%d]" % (pages - number))

    listing = ForgeListing(
        "issues", lambda serial: SimpleNamespace(serial=serial, published_at=0, kind="issue")
    )
    reader = ListingReader(
        github(page), "https://github.invalid", ApiToken("secret", "account"), "acme/web"
    )
    news, _ = result_of(reader.read(listing, ListingCursor("url", 0, None), 0))
    assert [each.serial for each in news] == [*range(pages - 9, pages + 1)]


def test_what_a_reading_remembers():
    entries = {}
    for number in range(201):
        assert len(entries) == number
        remember(entries, str(number), None)
    assert list(entries) == [*map(str, range(1, 201))]
