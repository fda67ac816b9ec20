import json
from base64 import b64decode

from hypothesis import given
from hypothesis import strategies as st
from twisted.internet.task import Clock

from mjolnir.monitor.broadcasts import Broadcasts
from mjolnir.monitor.recent_states import CODES
from mjolnir.monitor.session_table import SessionTable
from mjolnir.monitor.state import SessionState


def session(state):
    return SessionState(
        session_id="s", state=state, adapter="", first_seen=0, last_event="", metrics={}
    )


class Client:
    """Keeps its rings as the API says that a client should."""

    def __call__(self, text):
        match message := json.loads(text):
            case {"type": "history_snapshot_v2", "history": history}:
                self.rings = {width: list(b64decode(data)) for width, data in history.items()}
                self.generations = message["generations"]
            case {"type": "history_tick_v2", "granularity_sec": width, "buckets": {"s": code}}:
                self.rings[str(width)] = [*self.rings[str(width)][1:], code]
                self.generations[str(width)] = message["bucket_generations"]["s"]
            case {"type": "history_upgrade_v2", "priority": code}:
                for ring in self.rings.values():
                    ring[-1] = max(ring[-1], code)


def test_a_bucket_keeps_the_highest_code():
    clock, session_table, client = Clock(), SessionTable(), Client()
    broadcasts = Broadcasts(clock, session_table)
    for state, seconds in (("working", 1.2), ("error", 0.1), ("ready", 1), ("waiting", 1)):
        session_table.put(session(state))
        clock.advance(seconds)
    assert not clock.getDelayedCalls()
    with broadcasts.listening(client):
        assert client.rings["1"] == [255] * 56 + [1, 3, 2, 2]
        assert client.rings["10"] == [255] * 59 + [3]
        assert client.generations == {"1": 3, "10": 0, "60": 0}
    assert not clock.getDelayedCalls()


@given(st.lists(st.tuples(st.sampled_from(list(CODES)), st.floats(0, 90)), min_size=1, max_size=6))
def test_following_the_stream_gives_what_a_new_snapshot_would(changes):
    clock, session_table, follower, newcomer = Clock(), SessionTable(), Client(), Client()
    broadcasts = Broadcasts(clock, session_table)
    with broadcasts.listening(follower):
        for state, seconds in changes:
            session_table.put(session(state))
            clock.advance(seconds)
        with broadcasts.listening(newcomer):
            assert vars(follower) == vars(newcomer)
