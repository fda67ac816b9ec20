"""The round trips that a turn waits for: the time that 50 ms of delay adds, over 50 ms."""

from functools import partial
from statistics import median

from benchmarks.harness import Figure, interleaved
from benchmarks.remote import session_on, ssh_host
from tests.support.sshd import CLIENTS

DELAY_SECONDS = 0.05
ROUNDS = 40


def run(bench):
    with ssh_host(bench) as sshd:

        def turn(session, delay):
            sshd.proxy.delay = delay
            session.prompt_then_wait("say: hello")

        for client in CLIENTS:
            session = bench.kept_alive(session_on(bench, client))
            # Not interleaved, or a quick turn would wait behind the last words of a slow one.
            slow, quick = (
                median(interleaved(ROUNDS, partial(turn, session, delay))[0])
                for delay in (DELAY_SECONDS, 0)
            )
            detail = f"{slow * 1000:.1f} ms with the delay, {quick * 1000:.1f} ms without"
            yield Figure(f"with {client}", (slow - quick) / DELAY_SECONDS, "", 2, detail)
