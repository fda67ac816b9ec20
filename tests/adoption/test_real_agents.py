"""Real agents, started by hand, taken over, and handed back."""

import json
import subprocess
from pathlib import Path

import pytest

from mjolnir.monitor.adapters.database import read_database
from tests.monitor.watching.test_real_agents import AGENTS, PROMPT, without_servers
from tests.sessions.test_real_agents import START_SECONDS, UNCONSTRAINED, mj, recalled
from tests.support import real_agents
from tests.support.daemon import Daemon, is_running, wait_until
from tests.support.sessions import RemoteSession, state_of
from tests.support.spending import spent
from tests.support.tmux import tmux_server
from tests.support.watching import answer, shown

pytestmark = [pytest.mark.agents, pytest.mark.timeout(600)]

TOKENS = 120
# How each takes one prompt and leaves: words to put before and after its own arguments.
HEADLESS = {
    "claude": ([], ["-p"]),
    "codex": (["exec"], []),
    "opencode": (["run"], []),
    "gemini": ([], ["--skip-trust", "-p"]),
}


def fleet(daemon):
    return json.loads(mj(daemon, "ps", "--all", "--json"))["sessions"]


def is_at_rest(daemon):
    sessions = daemon.call("GET", "/fleet")["sessions"]
    has_answered = spent(daemon)["total"]["total_tokens"] == TOKENS
    return has_answered and [each["state"] for each in sessions] == ["ready"]


def costs(daemon):
    rows = json.loads(mj(daemon, "cost", "--by", "session", "--json"))["rows"]
    return {row["key"]: row["total_tokens"] for row in rows}


def record_at(transcript_path):
    """All that the agent keeps of one conversation."""
    path, _, native_id = transcript_path.partition("-wal?session=")
    if not native_id:
        return Path(path).read_bytes()
    queries = ["session WHERE id", "message WHERE session_id", "part WHERE session_id"]
    return read_database(
        path,
        lambda db: [db.execute(f"SELECT * FROM {q} = ?", [native_id]).fetchall() for q in queries],
    )


@pytest.mark.parametrize("kind", AGENTS)
def test_it_is_seen_adopted_continued_shown_once_and_handed_back(tmp_path, project, kind):
    permission, command_for = AGENTS[kind]
    daemon = Daemon(tmp_path / "daemon")
    daemon.env |= real_agents.base_environment(daemon.home)
    with real_agents.serve_models() as url:
        agent = real_agents.prepare(kind, daemon.home, url)
        daemon.configure(UNCONSTRAINED + agent.profile_toml())
        env = {**real_agents.base_environment(daemon.home), **agent.environment}
        program, *arguments = command_for(agent, project)
        with daemon, without_servers(daemon.home):
            answer(daemon, True, permission)
            with tmux_server(tmp_path, env) as tmux:
                tmux(
                    "new-session", "-d", "-x", "160", "-y", "50", "-c", project, program, *arguments
                )
                wait_until(lambda: is_at_rest(daemon), "its turn", START_SECONDS)
                [seen] = fleet(daemon)
                path = shown(daemon)[seen["id"]]["transcript_path"]
                refused = daemon.mj("import", kind, "--session", seen["id"])
                assert (refused.returncode, "still running" in refused.stderr) == (1, True)
                tmux("kill-pane")
                wait_until(lambda: not is_running(seen["pid"]) and not shown(daemon), "it to exit")
            (project / "README.md").write_text("Half done\n")
            files, record = state_of(project), record_at(path)

            made = mj(daemon, "import", kind, "--session", seen["id"], "--allow-dirty")
            session = RemoteSession(daemon, made.strip())
            assert session.texts("user") == [PROMPT]
            assert session.texts("agent")[-1].endswith("done")
            session.resume()
            assert recalled(session) == [PROMPT]
            assert (session.directory / "README.md").read_text() == "Half done\n"
            assert [each["id"] for each in fleet(daemon)] == [session.id]
            wait_until(lambda: costs(daemon) == {session.id: 2 * TOKENS}, "one row of cost")

            native = json.loads(mj(daemon, "handoff", "--session", session.id, "--json"))
            before, after = HEADLESS[kind]
            # OpenCode puts quotes around an argument that has a space.
            said = ["say:", "hand"] if kind == "opencode" else ["say: hand"]
            by_hand = subprocess.run(
                [program, *before, *native["command"][1:], *after, *said],
                cwd=native["directory"],
                env={**env, **native["environment"]},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=START_SECONDS,
            )
            assert by_hand.returncode == 0, by_hand
            mj(daemon, "restart", "--session", session.id)
            session.suspend()
            session.resume()
            assert recalled(session) == [PROMPT, "recall", "say: hand"]
            assert [each["id"] for each in fleet(daemon)] == [session.id]
            wait_until(lambda: costs(daemon) == {session.id: 4 * TOKENS}, "one row of cost")
            assert (state_of(project), record_at(path)) == (files, record)
            assert "Traceback" not in daemon.log
