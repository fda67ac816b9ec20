"""The link against a worker that the test speaks for, on a fake clock."""

import json

import pytest
from twisted.internet.defer import Deferred
from twisted.internet.error import ConnectingCancelledError
from twisted.internet.task import Clock
from twisted.internet.testing import StringTransport

from mjolnir.model.errors import Conflict, Failed, NoWorker, Unavailable
from mjolnir.protocol.frames import encode
from mjolnir.relay.link import WorkerLink
from tests.support.memory import result_of


class Ends:
    """The worker at one end of a link, and the projector at the other."""

    def __init__(self):
        self.clock = Clock()
        self.connect_errors, self.stores, self.views = [], [], []
        self.cursor = self.starts = 0
        self.batches = []
        self.link = WorkerLink(self.clock, "session", 2, self, self)

    async def connect(self, protocol):
        if self.connect_errors:
            raise self.connect_errors.pop(0)
        self.protocol, self.transport = protocol, StringTransport()
        protocol.makeConnection(self.transport)

    async def start(self, why):
        self.starts += 1

    async def store(self, records):
        if self.stores:
            await self.stores.pop(0)
        self.batches.append([record["n"] for record in records])
        self.cursor = records[-1]["n"]

    def relay_changed(self, view):
        self.views.append(view and view.state)

    def heard(self):
        frames = [json.loads(line) for line in self.transport.value().splitlines()]
        self.transport.clear()
        return frames

    def send(self, *frames):
        self.protocol.dataReceived(b"".join(map(encode, frames)))

    def greet(self, ordinal=0):
        [hello] = self.heard()
        self.send({"id": 0, "result": {"ordinal": ordinal}})
        return hello["params"]

    def cut(self):
        self.protocol.connectionLost()
        self.clock.advance(1)


@pytest.fixture
def ends():
    return Ends()


def test_it_is_connected_only_once_the_store_has_caught_up(ends):
    ends.cursor = 3
    ends.link.start()
    assert ends.greet(ordinal=5) == {
        "session_id": "session",
        "epoch": 2,
        "versions": [1, 1],
        "after": 3,
    }
    ends.send({"n": 4})
    assert ends.views == ["disconnected"]
    ends.send({"n": 5})
    assert ends.views == ["disconnected", "connected"]


def test_what_arrives_during_a_commit_is_the_next_batch_and_the_worker_is_paused(ends):
    slow = Deferred()
    ends.stores.append(slow)
    ends.link.start()
    ends.greet()
    for ordinal in (1, 2, 3):
        ends.send({"n": ordinal, "text": "x" * 600_000})
    assert ends.transport.producerState == "paused"
    slow.callback(None)
    assert ends.batches == [[1], [2, 3]]
    assert ends.transport.producerState == "producing"


def test_a_command_is_sent_again_after_a_lost_link_and_answered_once_it_is_stored(ends):
    ends.link.start()
    ends.greet()
    submitting = Deferred.fromCoroutine(ends.link.submit({"command_id": "c"}))
    [first] = ends.heard()
    ends.cut()
    ends.greet()
    [again] = ends.heard()
    assert again["params"] == first["params"]
    ends.send({"id": again["id"], "result": {"ordinal": 1}})
    assert not submitting.called
    ends.send({"n": 1})
    assert result_of(submitting) == 1


def test_a_refused_command_is_the_callers_problem_and_not_the_links(ends):
    ends.link.start()
    ends.greet()
    submitting = Deferred.fromCoroutine(ends.link.submit({}))
    ends.send({"id": ends.heard()[0]["id"], "error": {"code": "refused", "message": "No."}})
    with pytest.raises(Conflict):
        result_of(submitting)
    assert ends.views[-1] == "connected"


def test_a_worker_is_started_only_when_it_is_known_to_be_gone(ends):
    ends.connect_errors = [Unavailable("no route"), NoWorker("gone")]
    ends.link.start()
    assert (ends.starts, ends.views[-1]) == (0, "unreachable")
    ends.clock.advance(1)
    ends.greet()
    assert (ends.starts, ends.views[-1]) == (1, "connected")


def test_a_worker_of_another_epoch_is_never_followed(ends):
    ends.link.start()
    ends.send({"id": 0, "error": {"code": "stale", "message": "Old."}}, {"n": 1})
    assert (ends.views[-1], ends.batches) == ("projection_integrity", [])
    assert ends.transport.disconnecting


def test_a_batch_that_could_not_be_stored_is_asked_for_again(ends):
    full = Deferred()
    ends.stores.append(full)
    ends.link.start()
    ends.greet()
    ends.send({"n": 1})
    full.errback(Failed("the disk is full"))
    ends.clock.advance(1)
    assert ends.greet()["after"] == 0


def test_stopping_releases_whoever_waits_and_leaves_no_timer(ends):
    ends.link.start()
    submitting = Deferred.fromCoroutine(ends.link.submit({}))
    result_of(ends.link.stop())
    with pytest.raises(NoWorker):
        result_of(submitting)
    assert (ends.views[-1], ends.clock.getDelayedCalls()) == (None, [])


def test_reconnecting_ends_an_attempt_whose_endpoint_renames_the_cancellation():
    ends = Ends()
    connect = ends.connect

    async def never_connect(protocol):
        ends.connect = connect
        await Deferred(lambda attempt: attempt.errback(ConnectingCancelledError("the socket")))

    ends.connect = never_connect
    ends.link.start()
    result_of(ends.link.reconnect())
    ends.greet()
    assert ends.views == ["disconnected", "disconnected", "connected"]
    assert ends.clock.getDelayedCalls() == []


def test_a_command_on_its_way_waits_for_the_next_connection_when_the_link_hangs_up(ends):
    ends.link.start()
    ends.greet()
    submitted = Deferred.fromCoroutine(ends.link.submit({"command_id": "a"}))
    result_of(ends.link.reconnect())
    assert [frame["method"] for frame in ends.heard()] == ["submit"]
    ends.cut()
    ends.greet()
    [again] = ends.heard()
    ends.send({"n": 1}, {"id": again["id"], "result": {"ordinal": 1}})
    assert result_of(submitted) == 1
