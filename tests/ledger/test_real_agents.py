"""A real agent's turn is reported over ACP and written to its transcript, and counts once."""

import pytest

from mjolnir.monitor.adapters import ADAPTERS
from tests.sessions.test_real_agents import daemon_with
from tests.support.repositories import make_repository
from tests.support.sessions import start_session
from tests.support.spending import consent, spent

pytestmark = pytest.mark.agents

# The model server counts 120 for each request, and a turn that runs a command makes two.
TOKENS = 240


@pytest.mark.parametrize(
    ("kind", "agent"),
    [
        ("claude", "claude-code"),
        ("codex", "codex"),
        ("opencode", "opencode"),
        ("gemini", "gemini-cli"),
    ],
)
def test_a_managed_turn_counts_once_when_its_transcript_is_read_too(tmp_path, kind, agent):
    with daemon_with(tmp_path, kind) as daemon:
        session = start_session(daemon, make_repository(tmp_path / "app"), profile_id=kind)
        session.answer("run: true")
        [reported] = spent(daemon, "by=session")["rows"]
        # OpenCode reports only a turn's last request.
        assert reported["total_tokens"] == (TOKENS // 2 if kind == "opencode" else TOKENS)

        consent(daemon, agent, ADAPTERS[agent].read_permission)
        report = spent(daemon, "by=session&project=app")
        [row] = report["rows"]
        assert report["backfill"]["read"] >= 1
        assert (row["key"], row["total_tokens"]) == (session.id, TOKENS)
        assert spent(daemon)["total"]["total_tokens"] == TOKENS
        assert row["cost_usd"] == reported["cost_usd"]
        assert (row["cost_usd"] is None) == (kind == "opencode")
        assert daemon.monitor("GET", "/api/v1/history?chart=tokens").json["total"] == 0
