import pytest

from mjolnir.client.api import Client
from mjolnir.client.errors import Disconnected, Refused
from mjolnir.client.reconnect import PATIENCE_SECONDS, Reconnecting
from tests.support.canned_server import answer, canned_server, chunked
from tests.support.shapes import shaped

DROPPED = b""
STOPPING = answer({"error": "shutting down"}, 503)
GONE = answer({"error": "no such session"}, 404)


class Rig:
    """A reconnecting client on a clock that moves a second at each pause."""

    def __init__(self, path):
        self.path, self.now, self.outages = path, 0, []
        self.calls = Reconnecting(Client(path), self.outages.append, lambda: self.now, self.sleep)

    def sleep(self, seconds):
        self.now += 1


@pytest.fixture
def rig(tmp_path):
    return Rig(str(tmp_path / "daemon.sock"))


def test_a_prompt_is_repeated_unchanged_with_the_time_that_is_left(rig):
    prompt = shaped({"text": "hi", "command_id": "c"})
    with canned_server(rig.path, DROPPED, STOPPING, answer(b"done")) as requests:
        assert rig.calls.prompt("s", prompt, {"timeout_secs": 30}) == b"done"
    assert [body for _, body in requests] == [
        {**prompt, "wait": {"timeout_secs": seconds}} for seconds in (30, 29, 28)
    ]
    assert len(rig.outages) == 1


def test_a_refusal_is_not_repeated(rig):
    with canned_server(rig.path, GONE) as requests, pytest.raises(Refused):
        rig.calls.wait("s", {})
    assert len(requests) == 1


@pytest.mark.parametrize(("wait", "limit"), [({}, PATIENCE_SECONDS), ({"timeout_secs": 5}, 5)])
def test_a_daemon_that_stays_away_is_given_up_on(rig, wait, limit):
    with pytest.raises(Disconnected, match="gave up"):
        rig.calls.wait("s", wait)
    assert rig.now == limit + 1


def test_a_later_outage_gets_the_same_patience(rig):
    with canned_server(rig.path, DROPPED, answer(), DROPPED, answer()):
        rig.calls.call("GET", "/x")
        rig.now += 10 * PATIENCE_SECONDS
        rig.calls.call("GET", "/x")
    assert len(rig.outages) == 2


def test_a_batch_that_was_cut_short_is_delivered_once(rig):
    one, two = b'id: 1\nevent: item\ndata: {"seq":1}\n\n', b'event: item\ndata: {"seq":2}\n\n'
    three = b'id: 3\nevent: item\ndata: {"seq":3}\n\n'
    replies = (chunked(one, two, whole=False), chunked(two, three), GONE)
    with canned_server(rig.path, *replies) as requests:
        assert [item.seq for item, _ in rig.calls.live("s", 0)] == [1, 2, 3]
    assert requests[1][0] == "GET /api/v1/sessions/s/live?after_seq=1"
