"""A request that makes a session makes one, however often it is sent."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from mjolnir.client.api import Client
from mjolnir.client.calls import Calls
from mjolnir.client.errors import Disconnected
from mjolnir.client.reconnect import Reconnecting
from tests.support.memory import result_of
from tests.support.sessions import RemoteSession, creation


def count(daemon):
    return len(daemon.call("GET", "/sessions")["sessions"])


@pytest.mark.slow
def test_a_repeat_gives_the_same_session_across_a_crash_and_a_destroy(own, project):
    body = creation(own, project, prompt="say: once", command_id="c1")
    with ThreadPoolExecutor() as pool:
        first, *others = pool.map(lambda _: own.call("POST", "/sessions", body), range(4))
    own.kill()
    own.start()
    assert [*others, own.call("POST", "/sessions", body)] == [first] * 4
    session = RemoteSession(own, first["session_id"])
    session.wait()
    assert (count(own), session.texts("user")) == (1, ["say: once"])
    other = own.request("POST", "/sessions", body | {"prompt": "say: other"})
    assert (other.status, session.id in other.json["error"]) == (409, True)

    forks = {own.mj("fork", "-s", session.id, "--command-id", "c2").stdout for _ in range(2)}
    assert (len(forks), count(own)) == (1, 2)
    session.destroy()
    assert (own.call("POST", "/sessions", body), count(own)) == (first, 1)
    restore = "POST", f"/wiki/sessions/{session.id}/restore", {"command_id": "c3"}
    assert (own.call(*restore), count(own)) == (own.call(*restore), 2)


class LosingFirstAnswer(Client):
    has_lost_one = False

    def request(self, *arguments):
        answer = super().request(*arguments)
        if not self.has_lost_one:
            self.has_lost_one = True
            raise Disconnected("the daemon closed the connection before it had answered")
        return answer


class ImpatientClient(Calls):
    """Its own transport, which never sleeps."""

    def __init__(self, client):
        self._client, self._transport, self.run = client, self, result_of

    async def request(self, *arguments):
        return self._client.request(*arguments)

    async def sleep(self, seconds):
        pass


def test_clients_ask_again_for_an_answer_that_was_lost(shared, project):
    body, socket = creation(shared, project, profile_id="shell"), shared.locations.socket
    daemon = Reconnecting(LosingFirstAnswer(socket), lambda error: None)
    made = json.loads(daemon.create("/sessions", body | {"command_id": "c"}))["session_id"]
    typed = ImpatientClient(LosingFirstAnswer(socket)).create(**body).session_id
    assert [each["id"] for each in shared.call("GET", "/sessions")["sessions"]] == [made, typed]
