import json
import subprocess

from tests.support import scripted_agent
from tests.support.workers import SCRIPTED_AGENT


def test_every_verb_is_documented():
    documented = {
        line.split()[0].rstrip(":") for line in scripted_agent.__doc__.splitlines() if line
    }
    verbs = {name[3:] for name in vars(scripted_agent.Turn) if name.startswith("do_")}
    assert verbs - documented == set()


def test_it_holds_a_conversation_over_plain_pipes(tmp_path):
    pipe, environment = subprocess.PIPE, {"SCRIPTED_AGENT_HOME": str(tmp_path)}
    with subprocess.Popen(SCRIPTED_AGENT, stdin=pipe, stdout=pipe, env=environment) as agent:

        def call(method, **params):
            agent.stdin.write(json.dumps({"id": 1, "method": method, "params": params}).encode())
            agent.stdin.write(b"\n")
            agent.stdin.flush()
            return agent.stdout.readline()

        assert json.loads(call("initialize"))["result"]["protocolVersion"] == 1
        assert json.loads(call("nonesuch"))["error"]["code"] == -32601
        call("session/new", cwd=str(tmp_path))
        assert len(call("session/prompt", prompt=[{"text": "line: 500"}]).strip()) == 500
        assert json.loads(agent.stdout.readline())["result"]["stopReason"] == "end_turn"
    assert agent.returncode == 0
