"""A hub that passes 1,000 updates a second from 50 daemons on to 50 clients."""

import itertools
import multiprocessing
import selectors
import statistics
import time
from contextlib import contextmanager

import psutil
from wsproto.events import Pong

from benchmarks.harness import Figure, ratio
from tests.support.daemon import wait_until
from tests.support.hub import Hub, HubPeer
from tests.support.watching import ClaudeTranscript, answer, says, stream, until_shown

DAEMONS, SESSIONS, CLIENTS = 50, 40, 50
UPDATES_A_SECOND = 1000
ROUNDS = 60
PAUSE_SECONDS = 0.25


def run(bench):
    daemon = bench.daemon
    answer(daemon, True, "claude-code/transcripts")
    transcript = ClaudeTranscript(daemon.home, bench.project).prompt().reply()
    model = until_shown(daemon, transcript.id, state="ready")
    with Hub(daemon.root / "hub", "--auth") as hub:
        token = hub.issue()["token"]
        settings = {"enabled": True, "url": hub.url, "token": token}
        daemon.monitor("PUT", "/api/v1/relay/publish", settings)
        # The hub serves its clients in the order in which they came, so ours is the last.
        with crowding(hub, token, model), stream(daemon) as near, HubPeer(hub, token) as far:
            transcript.prompt().reply()
            far.until_told(transcript.id, state="ready")
            began, used = time.monotonic(), cpu_seconds(hub)
            rounds = [*itertools.islice(updates(transcript, near, far, hub), ROUNDS + 1)]
            seconds, used = time.monotonic() - began, cpu_seconds(hub) - used
    direct, through, resident, heard = zip(*rounds[1:], strict=True)
    count = sum(heard) + rounds[0][-1]
    detail = f"{count / seconds:.0f} a second reached a client"
    yield Figure(
        "updates sent, against heard", UPDATES_A_SECOND * seconds / count, "x", 1.02, detail
    )
    yield Figure("the hub's CPU for 1,000 updates", 1000 * used / count, "s", at_most=0.7)
    yield ratio("an update through the hub", through, direct, at_most=3)
    quarter = ROUNDS // 4
    early, late = map(statistics.median, (resident[quarter : 2 * quarter], resident[-quarter:]))
    yield Figure("the hub's memory", late / 2**20, "MB")
    yield Figure("the same, last quarter against second", late / early, "x", at_most=1.02)


def cpu_seconds(hub):
    return sum(psutil.Process(hub.process.pid).cpu_times()[:2])


def updates(transcript, near, far, hub):
    """For each appended line: its seconds to either client, the hub's memory, and frames heard."""
    for state in itertools.cycle(("working", "waiting")):
        asking = transcript.reply_line(tool="AskUserQuestion")
        line = asking if state == "waiting" else transcript.prompt_line()
        # Reading is the pause, so that no backlog stands before the update.
        rested = time.monotonic() + PAUSE_SECONDS
        heard = far.until(lambda frame, rested=rested: time.monotonic() > rested)
        start = time.perf_counter()
        transcript.append(line)
        near.until(says(transcript.id, state))
        direct = time.perf_counter() - start
        heard += far.until_told(transcript.id, state=state)
        through = time.perf_counter() - start
        yield direct, through, psutil.Process(hub.process.pid).memory_info().rss, len(heard)


@contextmanager
def crowding(hub, token, model):
    """The other daemons and clients, in a process of their own."""
    context = multiprocessing.get_context("fork")
    is_ready = context.Event()
    process = context.Process(target=be_the_crowd, args=(hub, token, model, is_ready), daemon=True)
    process.start()
    try:
        wait_until(is_ready.is_set, "the crowd")
        wait_until(lambda: len(hub.sessions(token)) >= DAEMONS * SESSIONS, "its sessions")
        yield
        assert process.is_alive(), "the hub dropped one of the crowd"
    finally:
        process.kill()
        process.join()


def be_the_crowd(hub, token, model, is_ready):
    """Each session is a copy of `model`, and each update changes one's state."""
    selector = selectors.DefaultSelector()

    def read_until(deadline):
        while ready := selector.select(max(deadline - time.monotonic(), 0)):
            for key, _ in ready:
                assert key.fileobj.recv(2**20)

    def copy(daemon, number, state):
        return model | {"session_id": f"{daemon}-{number}", "state": state}

    daemons = [HubPeer(hub, token, daemon_id=f"daemon-{n}") for n in range(DAEMONS)]
    for n, daemon in enumerate(daemons):
        daemon.say(type="daemon_snapshot", sessions=[copy(n, s, "ready") for s in range(SESSIONS)])
    clients = []
    for _ in range(CLIENTS - 1):
        clients.append(HubPeer(hub, token))
        selector.register(clients[-1].socket, selectors.EVENT_READ)
        read_until(time.monotonic() + 0.02)
    is_ready.set()
    changes = itertools.product(("working", "ready"), range(SESSIONS), range(DAEMONS))
    start = time.monotonic()
    for count, (state, session, n) in enumerate(itertools.cycle(changes)):
        daemons[n].show(**copy(n, session, state))
        # The clients parse nothing, so they answer the hub's pings unasked.
        if count % 10_000 < len(clients):
            clients[count % 10_000].send(Pong())
        read_until(start + count / UPDATES_A_SECOND)
