"""Fifty sessions on one SSH host, through a cut link and five seconds of refusals."""

import math
import time

from benchmarks.harness import Figure, scratch_bench
from benchmarks.remote import session_on, ssh_host
from tests.support.sshd import CLIENTS

SESSIONS = 50
SESSIONS_PER_CONNECTION = 8
OUTAGE_SECONDS = 5


def run(bench):
    yield from cut(bench, CLIENTS[0])
    with scratch_bench() as second:
        yield from cut(second, CLIENTS[1])


def cut(bench, client):
    with ssh_host(bench) as sshd:
        proxy = sshd.proxy
        sessions = [session_on(bench, client) for _ in range(SESSIONS)]
        agents = [each.answer("pid") for each in sessions]

        proxy.refusing, proxy.connections = True, 0
        proxy.cut()
        time.sleep(OUTAGE_SECONDS)
        refused, proxy.connections = proxy.connections, 0
        proxy.restore()
        start = time.perf_counter()
        assert [each.answer("pid") for each in sessions] == agents
        seconds = time.perf_counter() - start

        fewest = math.ceil(SESSIONS / SESSIONS_PER_CONNECTION)
        yield Figure(f"{client}: attempts while it refuses", refused, "", 2 * OUTAGE_SECONDS)
        yield Figure(f"{client}: connections once it is back", proxy.connections, "", fewest + 1)
        yield Figure(f"{client}: until all have answered", seconds, "s")
