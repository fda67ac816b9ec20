"""A short turn over loopback SSH, against the same turn on the daemon's machine."""

from functools import partial

from benchmarks.harness import interleaved, ratio
from benchmarks.remote import session_on, ssh_host
from tests.support.sshd import CLIENTS

ROUNDS = 300


def run(bench):
    with ssh_host(bench, proxied=False):
        sessions = [bench.kept_alive(session_on(bench, each)) for each in ("localhost", *CLIENTS)]
        turns = (partial(each.prompt_then_wait, "say: hello") for each in sessions)
        local, *remote = interleaved(ROUNDS, *turns)
    for client, seconds in zip(CLIENTS, remote, strict=True):
        yield ratio(f"with {client}", seconds, local, at_most=1.5)
