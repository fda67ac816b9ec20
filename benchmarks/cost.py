"""The first backfill, `mj cost` and the history route, against ccusage on the same transcripts.

MJ_BENCH_TRANSCRIPTS sets their number, 1,000 by default.
"""

import json
import os
import shutil
import statistics
import subprocess
import time
from contextlib import closing
from functools import partial

from benchmarks.harness import Figure, interleaved, ratio
from benchmarks.peers import program
from tests.support.claude_history import generate
from tests.support.daemon import Daemon
from tests.support.http_client import exchange, tcp_connection
from tests.support.spending import consent, spent

PEER = "ccusage@20.0.24"
REPORT = ("claude", "daily", "--offline", "--json", "--mode", "calculate", "--timezone", "UTC")
ROUTE = "/api/v1/history?chart=cost&group=project&range=month"
BACKFILLS = 5
ROUNDS = 9


def run(bench):
    number = int(os.environ.get("MJ_BENCH_TRANSCRIPTS", 1000))
    root, now = bench.daemon.root.parent, time.time()
    claude = root / "claude"
    ccusage = partial(_ccusage, claude)
    generate(claude / "projects", range(number), now, (0, 28))
    size = sum(path.stat().st_size for path in claude.rglob("*.jsonl"))
    yield Figure(f"{number} transcripts", size / 1e6, "MB")

    theirs, backfills, peers, stalls = ccusage()["totals"], [], [], []
    for attempt in range(BACKFILLS):
        with _daemon(root / f"first{attempt}", claude) as daemon:
            peers.append(_timed(ccusage))
            backfills.append(_timed(lambda: (consent(daemon), spent(daemon))))
            ours = spent(daemon)["total"]
    yield Figure(
        "tokens, apart from ccusage's", abs(ours["total_tokens"] - theirs["totalTokens"]), "", 0
    )
    dollars = f"${ours['cost_usd']:.4f} and ${theirs['totalCost']:.4f}"
    yield Figure("cost, apart", abs(ours["cost_usd"] - theirs["totalCost"]), "$", 0.005, dollars)
    yield ratio("first backfill", backfills, peers, at_most=2)

    # Their tool results are short, which changes nothing that the ledger keeps.
    more = range(number, 10 * number)
    for name, days_ago in (("longer", (31, 300)), ("denser", (0, 28))):
        shutil.copytree(claude, root / name, copy_function=os.link)
        generate(root / name / "projects", more, now, days_ago, result_characters=1)
    with (
        _daemon(root / "one", claude) as one,
        _daemon(root / "two", root / "longer") as longer,
        _daemon(root / "three", root / "denser") as denser,
    ):
        consent(one)
        while one.call("GET", "/cost?wait_ms=20&until=2001-01-01")["backfill"]["is_running"]:
            stalls.append(_timed(partial(one.call, "GET", "/sessions")))
        usual = f"median {statistics.median(stalls or [0]) * 1000:.1f} ms of {len(stalls)}"
        yield Figure(
            "slowest request in a backfill", max(stalls, default=0) * 1000, "ms", None, usual
        )
        for daemon in (longer, denser):
            consent(daemon)
            while daemon.call("GET", "/cost?wait_ms=10000")["backfill"]["is_running"]:
                pass
        cli = partial(one.mj, "cost", "--json", "--timezone", "UTC")
        peer, command, route = interleaved(ROUNDS, ccusage, cli, partial(_chart, one))
        yield ratio("mj cost", command, peer, at_most=0.33)
        yield ratio("the route", route, peer, at_most=1 / 20)
        small, *large = interleaved(50, *(partial(_chart, d) for d in (one, longer, denser)))
        yield ratio("the route, ten times as many months", large[0], small, at_most=2)
        yield ratio("the route, ten times as busy a month", large[1], small, at_most=2)


def _daemon(root, claude):
    daemon = Daemon(root)
    daemon.env |= {"CLAUDE_CONFIG_DIR": str(claude), "TZ": "UTC"}
    return daemon


def _chart(daemon):
    with closing(tcp_connection(daemon.monitor_url)) as connection:
        assert exchange(connection, "GET", ROUTE, None, None).status == 200


def _timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def _ccusage(claude):
    # Its native program, so that Node's start is not counted against it.
    command = [program(PEER, "@ccusage/*/bin/ccusage"), *REPORT]
    environment = {"HOME": os.environ["HOME"], "CLAUDE_CONFIG_DIR": str(claude)}
    return json.loads(subprocess.check_output(command, env=environment))
