"""Spawning a real Claude sub-agent, against its adapter's own start.

It needs Claude in MJ_CACHE_DIR, and a network namespace with only loopback.
"""

import time

import pytest

from benchmarks.harness import interleaved, ratio
from benchmarks.stdio import StdioAgent
from tests.sessions.test_real_agents import daemon_with
from tests.support import real_agents
from tests.support.daemon import wait_until
from tests.support.delegation import call, spawn, start_parent
from tests.support.sessions import scripted_profile

ROUNDS = 7


def run(bench):
    try:
        real_agents.require_no_network()
        is_installed = real_agents.installed("claude")
    except RuntimeError as error:
        pytest.skip(str(error))
    if not is_installed:
        pytest.skip("first run: python -m tests.support.real_agents install claude")

    root = bench.project.with_name("real")
    with (
        daemon_with(root, "claude", toml=scripted_profile("scripted")) as daemon,
        real_agents.serve_models() as url,
    ):
        alone = real_agents.prepare("claude", daemon.home, url)
        model = daemon.call("GET", "/profiles/claude/config", timeout=150)["model"]
        policy = {"mode": "mjolnir", "straightforward": {"model": model}}
        parent = start_parent(daemon, bench.project, subagents=policy)
        quietly = ["sh", "-c", 'exec "$0" 2> /dev/null', alone.executable]
        spawning, starting = [], []

        def spawn_child():
            began = time.perf_counter()
            child = spawn(parent, "slow: 60")
            wait_until(lambda: child.get()["chat_phase"] == "running", "its turn", timeout=150)
            spawning.append(time.perf_counter() - began)
            parent.answer(call("close", session_id=child.id))

        def start_adapter():
            began = time.perf_counter()
            agent = StdioAgent(bench.project, daemon.env | alone.environment, quietly)
            starting.append(time.perf_counter() - began)
            agent.close()

        # Each keeps its own times, which leave out stopping the agent.
        interleaved(ROUNDS, spawn_child, start_adapter)
    yield ratio("spawn", spawning[1:], starting[1:], at_most=1.5)
