"""Creating a session in Podman, less the agent's start, against `run` and one `exec`."""

from benchmarks.harness import Figure, interleaved, ratio
from benchmarks.stdio import StdioAgent
from tests.support.images import IMAGE
from tests.support.running_targets import fleet_of
from tests.support.sessions import start_session

ROUNDS = 7


def run(bench):
    with fleet_of(bench.project.with_name("fleet"), "podman") as fleet:
        daemon, podman = fleet.daemon, fleet.stations["podman"].engine
        execs = []

        def create():
            podman.calls()
            start_session(daemon, bench.project, target_id="podman")
            execs.append(podman.calls().count("exec"))

        def run_and_exec():
            podman("exec", podman("run", "--detach", "--init", IMAGE, "sleep", "3600"), "true")

        def start_agent():
            StdioAgent(bench.project, daemon.env).close()

        whole, baseline, agent = interleaved(ROUNDS, create, run_and_exec, start_agent)
    created = [each - start for each, start in zip(whole, agent, strict=True)]
    yield ratio("create", created, baseline, at_most=2)
    yield Figure("its calls of `exec`", max(execs), "")
