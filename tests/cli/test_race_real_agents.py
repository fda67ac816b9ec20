"""A race between the real Claude and Codex."""

import json

import pytest

from tests.sessions.test_real_agents import START_SECONDS, daemon_with, mj

pytestmark = pytest.mark.agents


def test_a_race_between_claude_and_codex_names_the_one_whose_check_passes(tmp_path, project):
    # Only Claude sets this variable for its commands.
    task = 'run: echo "${CLAUDECODE:+not }codex" > answer'
    race = ("race", task, "--profile=claude", "--profile=codex", "--check=grep -x codex answer")
    with daemon_with(tmp_path, "claude", "codex") as daemon:
        result = daemon.mj(*race, "--json", cwd=project, timeout=START_SECONDS)
        assert result.returncode == 0, result
        report = json.loads(result.stdout)
        codex, claude = report["entries"]
        assert (codex["agent"], codex["session_id"]) == ("codex", report["winner"])
        assert (claude["verdict"], claude["changes"]["added"]) == ("check failed", 1)
        assert (claude["dollars"] > 0, codex["dollars"] > 0, codex["tokens"]) == (True, True, 240)
        mj(daemon, "apply", "--session", report["winner"], cwd=project)
        assert (project / "answer").read_text() == "codex\n"
