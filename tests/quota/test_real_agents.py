"""Budgets, with what the real Claude and Codex report of their spend."""

import pytest

from tests.fleet.test_daemon import held, rows, turns
from tests.sessions.test_real_agents import START_SECONDS, claude_and_codex, daemon_with, mj
from tests.support.daemon import wait_until
from tests.support.sessions import create_session
from tests.support.spending import consent

pytestmark = pytest.mark.agents


@claude_and_codex
def test_a_budget_in_dollars_stops_an_agent_that_is_watched_too(tmp_path, project, kind):
    with daemon_with(tmp_path, kind) as daemon:
        consent(daemon, {"claude": "claude-code"}.get(kind, kind))
        session = create_session(
            daemon, project, profile_id=kind, prompt="say: one", budget={"usd": 1}
        )
        assert session.wait(timeout_secs=START_SECONDS)["outcome"] == "finished"
        mj(daemon, "budget", "--session", session.id, "--usd=0.00001")
        turn = session.prompt("say: two")
        assert (held(session)["message"].endswith("is spent"), turns(session)) == (True, 1)
        mj(daemon, "budget", "--session", session.id, "--usd=1")
        assert session.wait(turn)["final_message"] == "two"
        [row] = rows(daemon).values()
        assert (row["id"], row["tokens"], row["cost_usd"] > 0) == (session.id, 240, True)


@claude_and_codex
def test_a_budget_stops_a_turn_from_a_transcript_that_nobody_watches(tmp_path, project, kind):
    with daemon_with(tmp_path, kind) as daemon:
        session = create_session(daemon, project, profile_id=kind, budget={"tokens": 100})
        session.wait(timeout_secs=START_SECONDS)
        turn = session.prompt("run: touch began; until [ -e go ]; do sleep 0.1; done")
        # Codex logs a response's tokens only once its tool has run, so the turn has to go on.
        wait_until(lambda: (session.directory / "began").exists() or session.get().get("hold"))
        session.prompt("slow: 600")
        (session.directory / "go").touch()
        assert session.wait(turn)["message"].endswith("budget of 100 tokens is spent.")
        [row] = rows(daemon).values()
        assert (row["tokens"] >= 120, row["cost_usd"] > 0) == (True, True)
