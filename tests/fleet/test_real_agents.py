"""Budgets, with what the real Claude and Codex report of their spend."""

import pytest

from tests.fleet.test_daemon import held, rows, turns
from tests.sessions.test_real_agents import START_SECONDS, claude_and_codex, daemon_with, mj
from tests.support.sessions import create_session
from tests.support.spending import consent

pytestmark = pytest.mark.agents


@claude_and_codex
def test_a_budget_in_dollars_stops_an_agent_that_is_watched_too(tmp_path, project, kind):
    with daemon_with(tmp_path, kind) as daemon:
        consent(daemon, {"claude": "claude-code"}.get(kind, kind))
        session = create_session(
            daemon, project, profile_id=kind, prompt="say: one", budget={"usd": 0.00001}
        )
        assert session.wait(timeout_secs=START_SECONDS)["outcome"] == "finished"
        turn = session.prompt("say: two")
        assert (held(session)["message"].endswith("is spent"), turns(session)) == (True, 1)
        mj(daemon, "budget", "--session", session.id, "--usd=1")
        assert session.wait(turn)["final_message"] == "two"
        [row] = rows(daemon).values()
        assert (row["id"], row["tokens"], row["cost_usd"] > 0) == (session.id, 240, True)
