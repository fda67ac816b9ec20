"""Neither end waits for the other, nor keeps more for it than the latest of each session."""

import json

from twisted.internet.defer import Deferred

from mjolnir.concurrency import Signal
from mjolnir.hub.heartbeat import BEAT_SECONDS, Heartbeat
from mjolnir.hub.outbox import ClientOutbox
from mjolnir.hub.publishing.forwarder import Forwarder
from mjolnir.monitor.session_table import SessionTable
from mjolnir.monitor.state import SessionState
from mjolnir.notify.session_reports import SessionReports


class FarEnd:
    def __init__(self):
        self.full, self.heard, self._room = False, [], Signal()
        self.drained = self._room.notify

    def send(self, text):
        self.heard.append(json.loads(text))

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
    assert client.heard == [998, 999, "live"]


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
