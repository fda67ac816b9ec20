"""Real agents, started by hand in a terminal, reporting through the hooks that we install."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import tomlkit

from tests.support import real_agents
from tests.support.consent import answer
from tests.support.daemon import Daemon, wait_until

pytestmark = pytest.mark.agents

START_SECONDS = 150
COMMAND = "touch made-by-agent"
PROMPT = f"run: {COMMAND}"


class Screen:
    """One program in a tmux server of its own."""

    def __init__(self, root, env):
        self._root, self._env = root, env

    @contextmanager
    def running(self, cwd, *command):
        self._tmux("new-session", "-d", "-x", "160", "-y", "50", "-c", cwd, *command)
        try:
            yield
        finally:
            print(self.text())
            self._tmux("kill-server")

    def text(self):
        return self._tmux("capture-pane", "-p")

    def expect(self, words):
        wait_until(lambda: words in self.text(), repr(words), START_SECONDS)

    def press(self, key):
        self._tmux("send-keys", key)

    def _tmux(self, *arguments):
        command = ["tmux", "-f", "/dev/null", "-S", "tmux.sock", *arguments]
        done = subprocess.run(
            command, cwd=self._root, env=self._env, capture_output=True, text=True
        )
        return done.stdout


def modules_of(agent):
    return next(each for each in Path(agent.executable).parents if each.name == "node_modules")


def claude(agent, project):
    state = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": ["dummy"]},
        "projects": {str(project): {"hasTrustDialogAccepted": True}},
    }
    Path(agent.home).with_name(".claude.json").write_text(json.dumps(state))
    status = {"type": "command", "command": "echo my own status"}
    Path(agent.home, "settings.json").write_text(json.dumps({"statusLine": status}))
    program = next(modules_of(agent).glob("@anthropic-ai/claude-agent-sdk-*/claude"))
    return [program, "--permission-mode", "default", PROMPT]


def codex(agent, project):
    config = Path(agent.home, "config.toml")
    trusted = {"projects": {str(project): {"trust_level": "trusted"}}}
    config.write_text(tomlkit.dumps({**tomlkit.parse(config.read_text()), **trusted}))
    program = modules_of(agent) / ".bin/codex"
    call = {"cmd": COMMAND, "sandbox_permissions": "require_escalated", "justification": "Test"}
    prompt = f"call: exec_command {json.dumps(call)}"
    return [program, "--dangerously-bypass-hook-trust", "-a", "on-request", prompt]


def gemini(agent, project):
    return [agent.executable, "--skip-trust", "-i", PROMPT]


def opencode(agent, project):
    (project / "opencode.json").write_text(json.dumps({"permission": {"bash": "ask"}}))
    # With any plugin, it waits for a download of its own plugin library to succeed or fail.
    return ["env", "npm_config_offline=true", agent.executable, "--prompt", PROMPT]


# How it starts, its name and permissions, and what is on its screen at the end.
AGENTS = {
    "claude": (claude, ["claude-code", "transcripts", "hooks", "statusline"], "my own status"),
    "codex": (codex, ["codex", "transcripts", "hooks"], "done"),
    "gemini": (gemini, ["gemini-cli", "transcripts", "hooks"], "done"),
    "opencode": (opencode, ["opencode", "database", "hooks"], "done"),
}


@pytest.mark.parametrize("kind", AGENTS)
def test_a_permission_prompt_shows_as_waiting_until_it_is_answered(tmp_path, project, kind):
    if kind != "claude" and not os.environ.get("MJ_TEST_HOOKS"):
        pytest.skip("slow: set MJ_TEST_HOOKS=1 to run it")
    prepare, grants, shown_at_last = AGENTS[kind]
    with real_agents.serve_models() as url, Daemon(tmp_path / "daemon") as daemon:
        agent = real_agents.prepare(kind, daemon.home, url)
        command = prepare(agent, project)
        assert "unapplied_grants" not in answer(daemon, *grants)
        screen = Screen(
            tmp_path, {**real_agents.base_environment(daemon.home), **agent.environment}
        )

        def session_in(state):
            groups = daemon.monitor("GET", "/api/v1/sessions").json["groups"]
            sessions = (each for group in groups for each in group["agents"])
            return next(
                (s for s in sessions if s["state"] == state and s.get("transcript_path")), None
            )

        with screen.running(project, *command):
            waiting = wait_until(lambda: session_in("waiting"), "waiting", START_SECONDS)
            # The transcript shows no prompt, so only the hook can have told of it.
            assert not waiting["metrics"].get("transcript_permission_pending")
            assert not (project / "made-by-agent").exists()

            def allow():
                screen.press("Enter")
                return (project / "made-by-agent").exists()

            wait_until(allow, "the command to run", START_SECONDS)
            wait_until(lambda: session_in("ready"), "ready", START_SECONDS)
            screen.expect(shown_at_last)
        assert "Traceback" not in daemon.log
