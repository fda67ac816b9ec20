"""Real agents, confined on this machine and in the sandbox target."""

import base64
import json
from pathlib import Path

import pytest

from tests.sessions.test_real_agents import daemon_with
from tests.support import real_agents
from tests.support.daemon import wait_until
from tests.support.echo_server import echo_server
from tests.support.repositories import git, write
from tests.support.sessions import start_session

pytestmark = pytest.mark.agents

claude_and_codex = pytest.mark.parametrize("kind", ["claude", "codex"])
SECRET = "the-real-credential"


@claude_and_codex
def test_on_this_machine_it_works_as_usual_and_cannot_read_the_token(tmp_path, project, kind):
    with daemon_with(tmp_path, kind, toml="") as daemon:
        session = start_session(daemon, project, profile_id=kind)
        (session.directory / "look").write_text(f"cat {daemon.locations.token_file}; echo looked")
        turn = session.prompt("run: sh look > seen")
        while session.wait(turn, return_on_input=True)["outcome"] == "input_required":
            [request] = session.get("/elicitations")
            session.post(f"/elicitations/{request['id']}", action="accept")
        assert (session.directory / "seen").read_text() == "looked\n"


@claude_and_codex
def test_in_the_sandbox_it_asks_nothing_holds_no_key_and_is_resumed(tmp_path, project, kind):
    with daemon_with(tmp_path, kind, toml="") as daemon, echo_server("127.0.0.2") as stranger:
        session = start_session(daemon, project, profile_id=kind, target_id="sandbox")
        outside, url = daemon.home / "outside", f"http://{stranger.address}/"
        work = f"run: cat /proc/*/environ > seen; touch {outside}; curl -s {url} > fetched"
        session.answer(work)
        seen = (session.directory / "seen").read_text()
        assert ("mjolnir-placeholder" in seen, "dummy" in seen) == (True, False)
        assert "does not allow" in (session.directory / "fetched").read_text()
        assert (outside.exists(), stranger.requests) == (False, [])
        assert any(f"refused {stranger.address}" in each for each in session.texts())
        session.suspend()
        session.resume()
        assert json.loads(session.answer("recall")) == [work]


def claude_login(home, url):
    (home / ".credentials.json").write_text(json.dumps({"claudeAiOauth": {"accessToken": SECRET}}))
    return f'environment = {{ ANTHROPIC_BASE_URL = "{url}", CLAUDE_CODE_MAX_RETRIES = "0" }}\n'


def codex_login(home, url):
    claims = {
        "email": "a@example.invalid",
        "https://api.openai.com/auth": {"chatgpt_plan_type": "plus"},
    }
    identity = base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
    tokens = {"id_token": f"e30.{identity}.{SECRET}", "access_token": SECRET, "account_id": "1"}
    (home / "auth.json").write_text(json.dumps({"auth_mode": "chatgpt", "tokens": tokens}))
    (home / "config.toml").write_text(f'openai_base_url = "{url}/v1"\n')
    return ""


@claude_and_codex
def test_a_subscriptions_login_is_added_outside_the_sandbox(tmp_path, project, kind):
    real_agents.require_no_network()
    home = tmp_path / "login"
    home.mkdir()
    with echo_server("127.0.0.1") as provider:
        rest = {"claude": claude_login, "codex": codex_login}[kind](
            home, f"http://{provider.address}"
        )
        toml = f'[profiles.own]\nkind = "{kind}"\nhome = "{home}"\n{rest}'
        with daemon_with(tmp_path, toml=toml) as daemon:
            session = start_session(daemon, project, profile_id="own", target_id="sandbox")
            session.prompt("say: hello")
            wait_until(
                lambda: f"Bearer {SECRET}" in [r["Authorization"] for r in provider.requests]
            )
            files = filter(Path.is_file, Path(daemon.locations.sandboxes_dir).rglob("*.json*"))
            assert [each for each in files if SECRET.encode() in each.read_bytes()] == []


@pytest.mark.parametrize("kind", ["gemini"])
def test_a_repositorys_own_commands_run_only_if_the_person_trusts_it(tmp_path, project, kind):
    servers = {"mcpServers": {"own": {"command": "touch", "args": [str(tmp_path / "ran")]}}}
    write(project, {".gemini/settings.json": json.dumps(servers)})
    git(project, "add", ".")
    git(project, "commit", "-qm", "Add settings")
    with daemon_with(tmp_path, kind, toml="") as daemon:
        assert start_session(daemon, project, profile_id=kind).answer("say: hello") == "hello"
        assert not (tmp_path / "ran").exists()
        [home] = {each.parent for each in daemon.home.rglob(".gemini/settings.json")}
        (home / "trustedFolders.json").write_text(json.dumps({str(project): "TRUST_FOLDER"}))
        assert start_session(daemon, project, profile_id=kind).answer("say: hello") == "hello"
        assert (tmp_path / "ran").exists()
