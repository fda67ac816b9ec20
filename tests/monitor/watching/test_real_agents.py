"""Real agents, started by hand in a terminal, from their first line to their exit."""

import json
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import tomlkit

from mjolnir.monitor.watching.match_rules import CLOCK_SLACK
from tests.support import model_server, real_agents
from tests.support.daemon import Daemon, wait_until
from tests.support.processes import processes_under
from tests.support.sessions import start_session
from tests.support.tmux import tmux_server
from tests.support.watching import answer, says, shown, stream

pytestmark = pytest.mark.agents

PROMPT = "slow: 3"


def modules_of(agent):
    return next(each for each in Path(agent.executable).parents if each.name == "node_modules")


def claude(agent, project):
    state = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": ["dummy"]},
        "projects": {str(project): {"hasTrustDialogAccepted": True}},
    }
    Path(agent.home).with_name(".claude.json").write_text(json.dumps(state))
    program = next(modules_of(agent).glob("@anthropic-ai/claude-agent-sdk-*/claude"))
    return [program, "--permission-mode", "default", PROMPT]


def codex(agent, project):
    config = Path(agent.home, "config.toml")
    trusted = {"projects": {str(project): {"trust_level": "trusted"}}}
    config.write_text(tomlkit.dumps({**tomlkit.parse(config.read_text()), **trusted}))
    return [modules_of(agent) / ".bin/codex", PROMPT]


AGENTS = {
    "claude": ("claude-code/transcripts", claude),
    "codex": ("codex/transcripts", codex),
    "opencode": ("opencode/database", lambda agent, _: [agent.executable, "--prompt", PROMPT]),
    "gemini": (
        "gemini-cli/transcripts",
        lambda agent, _: [agent.executable, "--skip-trust", "-i", PROMPT],
    ),
}


@contextmanager
def without_servers(home):
    """Codex installs a server in its home, which outlives the terminal."""
    try:
        yield
    finally:
        for process in processes_under(home / ".codex"):
            with suppress(psutil.NoSuchProcess):
                process.kill()


def is_working(message):
    return message.get("session", {}).get("state") == "working"


@pytest.mark.parametrize("kind", AGENTS)
def test_it_appears_works_is_ready_and_vanishes(tmp_path, project, kind):
    permission, command_for = AGENTS[kind]
    with real_agents.serve_models() as url, Daemon(tmp_path / "daemon") as daemon:
        agent = real_agents.prepare(kind, daemon.home, url)
        answer(daemon, True, permission, "launcher/env")
        env = {**real_agents.base_environment(daemon.home), **agent.environment}
        with (
            without_servers(daemon.home),
            stream(daemon) as client,
            tmux_server(tmp_path, env) as tmux,
        ):
            size = ("-x", "160", "-y", "50")
            tmux("new-session", "-d", *size, "-c", project, *command_for(agent, project))
            try:
                session_id = client.until(is_working)[-1]["session"]["session_id"]
                client.until(says(session_id, "ready"))
                wait_until(lambda: shown(daemon)[session_id]["metrics"]["cum_output_tokens"])
                [session] = shown(daemon).values()
            finally:
                print(tmux("capture-pane", "-p"), shown(daemon))
            tmux("kill-pane")
            wait_until(lambda: not shown(daemon), "the session to vanish")
        assert "Traceback" not in daemon.log

    assert (session["state"], session["project_name"]) == ("ready", "project")
    assert session["launcher"]["tmux_pane"] == "%0"
    assert [
        session["metrics"][f"cum_{name}_tokens"] for name in ("input", "cache_read", "output")
    ] == [
        model_server.INPUT_TOKENS - model_server.CACHED_TOKENS,
        model_server.CACHED_TOKENS,
        model_server.OUTPUT_TOKENS,
    ]


@pytest.mark.parametrize("kind", ["claude", "codex"])
@pytest.mark.parametrize("is_typed", [False, True], ids=["started together", "typed"])
def test_two_in_one_directory_each_have_their_own_pane(tmp_path, project, kind, is_typed):
    permission, command_for = AGENTS[kind]
    with real_agents.serve_models() as url, Daemon(tmp_path / "daemon") as daemon:
        agent = real_agents.prepare(kind, daemon.home, url)
        answer(daemon, True, permission, "launcher/env")
        env = {**real_agents.base_environment(daemon.home), **agent.environment}
        *command, _ = command_for(agent, project)

        def panes():
            sessions = [each for each in shown(daemon).values() if each["state"] == "ready"]
            return {
                each["metrics"].get("task_summary"): each.get("launcher", {}).get("tmux_pane")
                for each in sessions
            }

        with without_servers(daemon.home), tmux_server(tmp_path, env) as tmux:

            def until_screen(pane, text):
                wait_until(lambda: text in tmux("capture-pane", "-p", "-t", pane), text, 120)

            wanted = {"slow: 1": "%0", "slow: 2": "%1"}
            for prompt, pane in wanted.items():
                arguments = [] if is_typed else [prompt]
                tmux("new-session", "-d", "-x", "160", "-c", project, *command, *arguments)
                if is_typed:
                    until_screen(pane, {"claude": "for shortcuts", "codex": " default · "}[kind])
                    time.sleep(CLOCK_SLACK)
            # The older is prompted first, while the newer is still free.
            for prompt, pane in wanted.items() if is_typed else ():
                tmux("send-keys", "-t", pane, prompt)
                until_screen(pane, prompt)
                time.sleep(1)  # An Enter that comes sooner is taken for part of a paste.
                tmux("send-keys", "-t", pane, "Enter")
                wait_until(lambda prompt=prompt: prompt in panes(), prompt, 120)
            try:
                wait_until(lambda: panes() == wanted, "each in its own pane", 60)
            finally:
                print(panes())
            tmux("kill-pane", "-t", "%0")
            wait_until(lambda: panes() == {"slow: 2": "%1"}, "only the first to vanish")


def test_a_managed_claude_in_a_watched_home_is_one_session_and_needs_consent(tmp_path, project):
    daemon = Daemon(tmp_path / "daemon")
    daemon.env |= real_agents.base_environment(daemon.home)
    with real_agents.serve_models() as url:
        daemon.configure(real_agents.prepare("claude", daemon.home, url).profile_toml())
        with daemon:
            answer(daemon, True, "claude-code/transcripts")
            with stream(daemon) as client:
                session = start_session(
                    daemon, project, profile_id="claude", create_managed_worktree=False
                )
                session.answer("slow: 2")
                answer(daemon, True, "mjolnir/sessions")
                assert [next(client)["type"], next(client)["session"]["session_id"]] == [
                    "permissions_updated",
                    session.id,
                ]
            wait_until(lambda: shown(daemon)[session.id]["transcript_path"])
            assert list(shown(daemon)) == [session.id]
