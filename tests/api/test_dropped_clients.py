"""A client that goes away cancels nothing, and leaves nothing behind."""

import gc
import json
import socket
from contextlib import ExitStack, closing

import psutil
import pytest
from twisted.web.server import Request

from mjolnir.model.session import Phase
from tests.api.in_memory import site_of
from tests.support.daemon import PREFIX, wait_until
from tests.support.sessions import start_session
from tests.web.wire import Client


def live_requests(site):
    gc.collect()
    return [each for each in gc.get_objects() if isinstance(each, Request) and each.site is site]


@pytest.mark.slow
@pytest.mark.parametrize("reading", [True, False])
@pytest.mark.parametrize("seconds", [0, 1])
@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("POST", "/sessions/{}/wait", b""),
        ("POST", "/sessions/{}/prompt", b'{"text": "held"}'),
        ("GET", "/events", b""),
        ("GET", "/events?session_id={}", b""),
        ("GET", "/sessions/{}/live", b""),
    ],
)
def test_no_timer_or_waiter_outlives_its_client(memory, method, path, body, seconds, reading):
    session, site = memory.add_session(phase=Phase.CREATING), site_of(memory)
    client = Client(site, reading).send(method, path.format(session.id), body)
    memory.clock.advance(seconds)
    assert len(live_requests(site)) == 1

    client.drop()
    del client
    assert memory.clock.getDelayedCalls() == []
    # Anything that still waited on the session or the feed would keep its request alive.
    assert live_requests(site) == []
    assert site.connections == 0


@pytest.mark.slow
def test_a_turn_goes_on_and_descriptors_come_back(own, project):
    session = start_session(own, project)
    daemon, base = psutil.Process(own.pid), f"{PREFIX}/sessions/{session.id}"

    def tcp_sockets():
        return sum(each.status != psutil.CONN_LISTEN for each in daemon.net_connections("tcp"))

    def post(path, body):
        connection = own.connect()
        connection.request("POST", base + path, json.dumps(body), authorised)
        return closing(connection)

    authorised = {"Authorization": f"Bearer {own.token}"}
    wait_until(lambda: tcp_sockets() == 0, "only the listeners to be left")
    with ExitStack() as clients:
        clients.enter_context(post("/prompt", {"text": "until: go", "wait": {}}))
        session.until_said("waiting")
        for number in range(20):
            waiting = clients.enter_context(post("/wait", {}))
            if number % 2:  # Closing this one sends a reset.
                waiting.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, b"\1" + bytes(7))
            clients.enter_context(own.events())
            clients.enter_context(own.events(f"{base}/live"))
        assert tcp_sockets() >= 61

    wait_until(lambda: tcp_sockets() == 0, "the sockets to be closed")
    assert own.call("GET", "/daemon")["clients"] <= 2
    assert session.get()["chat_phase"] == "running"
    (session.directory / "go").touch()
    assert session.wait()["final_message"] == "waiting done"
