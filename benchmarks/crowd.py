"""Turns beside 500 open waits and 100 event streams, against turns on a daemon with none."""

import selectors
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from multiprocessing import get_context

from benchmarks.harness import interleaved, ratio, scratch_bench
from tests.support.daemon import PREFIX, wait_until

WAITS = 500
STREAMS = 100
ROUNDS = 15
# Streams are served in bursts, which the median of single turns would miss.
TURNS_PER_ROUND = 50


def run(bench):
    with scratch_bench() as quiet:
        watched = bench.session()
        watched.prompt("until: never")
        for label, query in (("of that session", f"?session_id={watched.id}"), ("unfiltered", "")):
            sessions = [each.kept_alive(each.session()) for each in (bench, quiet)]
            with crowd(watched, f"/events{query}"):
                seconds = interleaved(ROUNDS, *(partial(turns, each) for each in sessions))
            per_turn = ([each / TURNS_PER_ROUND for each in side] for side in seconds)
            yield ratio(f"a turn, with streams {label}", *per_turn, at_most=1.5)


def turns(session):
    for _ in range(TURNS_PER_ROUND):
        session.prompt_with_wait("say: hello")


@contextmanager
def crowd(session, stream_path):
    daemon = session.daemon

    def start(method, path):
        connection = clients.enter_context(closing(daemon.connect()))
        headers = {"Authorization": f"Bearer {daemon.token}"}
        connection.request(method, PREFIX + path, headers=headers)
        return connection.sock

    def all_are_connected():
        return daemon.call("GET", "/daemon")["clients"] > WAITS + STREAMS

    with ExitStack() as clients:
        for _ in range(WAITS):
            start("POST", f"/sessions/{session.id}/wait")
        streams = [start("GET", stream_path) for _ in range(STREAMS)]
        reader = get_context("fork").Process(target=drain, args=[streams])
        reader.start()
        clients.callback(reader.join)
        clients.callback(reader.kill)
        wait_until(all_are_connected)
        yield
        assert reader.is_alive(), "a stream ended"
        assert all_are_connected()


def drain(streams):
    """Read every stream until one ends."""
    selector = selectors.DefaultSelector()
    for stream in streams:
        selector.register(stream, selectors.EVENT_READ)
    while all(key.fileobj.recv(2**18) for key, _ in selector.select()):
        pass
