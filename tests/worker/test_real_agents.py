import pytest

from tests.support import real_agents
from tests.support.workers import is_running

pytestmark = pytest.mark.agents


@pytest.mark.parametrize("kind", real_agents.KINDS)
def test_a_real_agent_works_fails_and_outlives_its_worker(worker, tmp_path, kind):
    worker.environ = real_agents.base_environment(tmp_path / "user")
    with real_agents.serve_models() as url:
        agent = real_agents.prepare(kind, tmp_path / "user", url)
        link = worker.run(
            harness=kind,
            command=None,
            executable=agent.executable,
            home=agent.home,
            home_variable=None,
            environment=agent.environment,
            unconstrained=True,
        )
        assert link.turn("say: marmalade")["text"].strip() == "marmalade"
        assert link.turn("run: echo hi > made.txt")["outcome"]["kind"] == "completed"
        assert (worker.cwd / "made.txt").read_text() == "hi\n"
        refused = link.turn("fail: 401")
        assert refused["outcome"]["reason"] == "provider_failure"

        slow = link.prompt("slow: 60")
        link.wait_for("text", after=refused["n"])
        link.submit("interrupt")
        assert link.ending(slow)["outcome"]["kind"] == "cancelled"

        first = link.wait_for("agent_ready")
        worker.kill()
        link = worker.run()
        assert "marmalade" in link.turn("recall")["text"]
        assert link.found("agent_ready", resumed=True, native_id=first["native_id"])
        assert not is_running(first["pid"])
        worker.stop()
