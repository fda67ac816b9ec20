"""Neither end waits for the other, nor keeps more for it than the latest of each session."""

import json

from twisted.internet.defer import Deferred
from wsproto import Connection, ConnectionType

from mjolnir.concurrency import Signal
from mjolnir.hub.broadcast import GATHER_SECONDS, Broadcast
from mjolnir.hub.heartbeat import BEAT_SECONDS, Heartbeat
from mjolnir.hub.outbox import ClientOutbox
from mjolnir.hub.publishing.forwarder import Forwarder
from mjolnir.monitor.session_table import SessionTable
from mjolnir.monitor.state import SessionState
from mjolnir.notify.session_reports import SessionReports
from mjolnir.web.websocket import framed


class FarEnd:
    def __init__(self):
        self.full, self.heard, self._room = False, [], Signal()
        self.drained = self._room.notify

    def send(self, text):
        self.heard.append(json.loads(text))

    def send_framed(self, data):
        wire = Connection(ConnectionType.CLIENT)
        wire.receive_data(data)
        self.heard.append([json.loads(each.data) for each in wire.events()])

    async def room(self):
        await self._room.until(lambda: not self.full)

    def drain(self):
        self.full = False
        self.drained()


def session(name, count=1, **metrics):
    fields = {"state": "working", "adapter": "codex", "first_seen": 0, "last_event": ""}
    return SessionState(session_id=name, event_count=count, metrics=metrics, **fields)


def test_a_slow_client_gets_the_latest_of_each_subject():
    client = FarEnd()
    outbox = ClientOutbox(client)
    Deferred.fromCoroutine(outbox.catch_up())
    client.full = True
    for number in range(1000):
        outbox.put(number % 2, str(number))
        outbox.put(None, '"tick"')
    client.drain()
    outbox.put(0, '"live"')
    assert client.heard == [[998, 999], "live"]


def test_a_burst_is_one_write_to_each_client_that_was_there_and_keeps_up(clock):
    broadcast, (quick, slow, late) = Broadcast(clock), (FarEnd() for _ in range(3))
    slow.full, behind = True, ClientOutbox(slow)
    Deferred.fromCoroutine(behind.catch_up())
    with broadcast.including(ClientOutbox(quick)), broadcast.including(behind):
        for number in range(4):
            broadcast.tell(number % 2, str(number))
        assert quick.heard == [[0]]
        with broadcast.including(ClientOutbox(late)):
            broadcast.tell(0, "4")
            broadcast.tell(0, "5")
            clock.pump([GATHER_SECONDS] * 2)
        slow.drain()
    assert (quick.heard, slow.heard, late.heard) == ([[0], [1, 2, 3], [4, 5]], [[5, 3]], [[4, 5]])
    assert not clock.getDelayedCalls()


def test_messages_of_each_size_are_framed_as_a_client_reads_them():
    client, texts = FarEnd(), ["é" + "x" * (size - 4) for size in (125, 126, 2**16 - 1, 2**16)]
    client.send_framed(framed(f'"{each}"' for each in texts))
    assert client.heard == [texts]


def test_a_slow_hub_gets_the_latest_of_each_session(clock):
    session_table, hub = SessionTable(), FarEnd()
    session_table.put(session("kept"))
    session_table.put(session("ended"))
    Forwarder(clock, SessionReports(session_table, {}), [], hub)
    hub.full = True
    for number in range(1000):
        session_table.put(session("kept", number))
        session_table.put(session(f"brief-{number}"))
        session_table.remove(f"brief-{number}")
    session_table.remove("ended")
    session_table.put(session("new"))
    hub.drain()
    snapshot, *pushes = hub.heard
    assert [each["session_id"] for each in snapshot["sessions"]] == ["kept", "ended"]
    told = [(each["msg"]["type"], each["msg"]["session"].get("event_count")) for each in pushes]
    assert told == [("session_updated", 999), ("session_deleted", None), ("session_created", 1)]


def test_what_does_not_fit_in_a_snapshot_follows_it(clock):
    session_table, hub = SessionTable(), FarEnd()
    for number in range(5):
        session_table.put(session(str(number), text="x" * 10**6))
    Forwarder(clock, SessionReports(session_table, {}), [], hub)
    assert len(hub.heard[0]["sessions"]) == 2
    assert [each["msg"]["session"]["session_id"] for each in hub.heard[1:]] == ["2", "3", "4"]


def test_only_a_silent_peer_is_given_up(clock):
    calls = []
    heartbeat = Heartbeat(clock, lambda: calls.append("ping"), lambda: calls.append("give up"))
    clock.pump([BEAT_SECONDS] * 2)
    heartbeat.heard()
    clock.pump([BEAT_SECONDS] * 9)
    assert calls == ["ping"] * 4 + ["give up"]
