"""doctor, setup and login. Small scripts stand in for the agents' own login programs."""

import json
import shutil
import stat
import tomllib
from pathlib import Path

import pytest

from mjolnir.config import load_config
from tests.support.daemon import SCRIPTS


@pytest.fixture
def machine(machine):
    """With git alone on its PATH, whatever agents this computer has."""
    machine.bin = machine.root / "bin"
    machine.bin.mkdir()
    (machine.bin / "git").symlink_to(shutil.which("git"))
    machine.env["PATH"] = str(machine.bin)
    machine.config = Path(machine.locations.config_file)
    return machine


def install(machine, name, script):
    (machine.bin / name).write_text(f"#!/bin/sh\n{script}\n")
    (machine.bin / name).chmod(0o755)


def doctor(machine, *flags):
    result = machine.mj("doctor", "--json", *flags)
    return result.returncode, {check["id"]: check for check in json.loads(result.stdout)}


def test_doctor_passes_a_sound_machine_without_starting_the_daemon(machine):
    status, checks = doctor(machine)
    assert (status, checks["profile scripted"]["status"]) == (0, "ready")
    assert not machine.data_dir.exists()


@pytest.mark.parametrize(
    ("config", "check", "words"),
    [
        ("[phone]\nenabeld = true", "config", "enabled"),
        ('[profiles.c]\nkind = "claude"', "profile c", "Node.js"),
        ('[profiles.k]\nkind = "kimi"', "profile k", "`kimi` was not found"),
    ],
)
def test_doctor_exits_with_1_and_names_what_can_be_fixed(machine, config, check, words):
    machine.configure(config)
    status, checks = doctor(machine)
    assert (status, checks[check]["status"]) == (1, "fixable")
    assert words in checks[check]["detail"]


@pytest.mark.slow
def test_the_smoke_test_runs_a_session_and_leaves_none(machine):
    machine.env["PATH"] += f":{SCRIPTS}:/usr/bin:/bin"
    status, checks = doctor(machine, "--smoke")
    assert (status, checks["smoke localhost"]["status"]) == (0, "ready")
    assert machine.call("GET", "/sessions", local=True)["sessions"] == []


@pytest.mark.parametrize(
    "before",
    [
        '# mine\n[profiles.work]\nkind = "claude" # paid\n\n[jev]\nenabled = false\n',
        '\ufeff# mine\r\nprofiles = { work = { kind = "claude" } } # paid\r\n',
        '# mine\nprofiles.work.kind = "claude" # paid\njev.enabled = false\n',
    ],
)
def test_setup_adds_only_new_agents_and_keeps_comments_and_links(machine, before):
    for home in (".claude", ".codex"):
        (machine.home / home).mkdir()
    kept = machine.home / "dotfile.toml"
    kept.write_bytes(before.encode())
    machine.config.unlink()
    machine.config.symlink_to(kept)
    assert machine.mj("setup").returncode == 0
    after = kept.read_text()
    assert "# mine" in after
    assert "# paid" in after
    assert set(load_config(machine.locations, machine.env).profiles) == {"work", "codex", "shell"}
    assert tomllib.loads(after)["profiles"]["codex"]["home"] == str(machine.home / ".codex")
    machine.mj("setup")
    assert kept.read_text() == after


def test_setup_leaves_a_file_with_a_mistake_alone(machine):
    (machine.home / ".codex").mkdir()
    machine.config.write_text("[phone\n")
    result = machine.mj("setup")
    assert (result.returncode, machine.config.read_text()) == (1, "[phone\n")
    assert "not valid TOML" in result.stderr


def test_setup_instructions_follow_the_platform(machine):
    assert "brew install" in machine.mj("setup", "instructions", "--platform", "macos").stdout


def test_login_runs_the_agents_program_in_the_profiles_home(machine):
    machine.config.write_text('[profiles.k]\nkind = "kimi"\nhome = "~/second"\n')
    install(machine, "kimi", 'echo "$@" > "$KIMI_CODE_HOME/ran"')
    assert machine.mj("login").returncode == 0
    assert (machine.home / "second/ran").read_text() == "login\n"
    install(machine, "kimi", "exit 3")
    result = machine.mj("login")
    assert (result.returncode, "status 3" in result.stderr) == (1, True)


def test_login_does_not_guess_among_profiles(machine):
    machine.configure('[profiles.k]\nkind = "kimi"')
    result = machine.mj("login")
    assert (result.returncode, "k, scripted" in result.stderr) == (2, True)


def test_a_setup_token_is_stored_privately_and_reaches_the_agent(machine):
    machine.config.write_text('[profiles."my.claude"]\nkind = "claude"\n')
    secrets = Path(machine.locations.secrets_file)
    secrets.write_text('# keys\nother = "x"\n')
    result = machine.mj("login", "--setup-token", input="dummy-token\r\n")
    assert "dummy-token" not in result.stdout + result.stderr
    config = load_config(machine.locations, machine.env)
    assert config.environment_of(config.profiles["my.claude"]) == {
        "CLAUDE_CODE_OAUTH_TOKEN": "dummy-token"
    }
    assert secrets.read_text().startswith('# keys\nother = "x"\n')
    assert stat.S_IMODE(secrets.stat().st_mode) == 0o600


@pytest.mark.parametrize(("version", "status"), [("2.1.0", None), ("2.1.0-rc.1", "warning")])
def test_doctor_says_when_an_agents_version_is_untested(machine, version, status):
    machine.configure('[profiles.k]\nkind = "kimi"')
    install(machine, "kimi", f"echo kimi {version}.")
    assert doctor(machine)[1].get("version k", {}).get("status") == status


def test_setup_takes_an_agents_command_from_the_acp_registry(machine, tmp_path):
    how = {"npx": {"package": "@some/agent@1.0.0", "args": ["--acp"], "env": {"A": "b"}}}
    registry = tmp_path / "registry.json"
    registry.write_text(json.dumps({"agents": [{"id": "some", "distribution": how}]}))
    assert machine.mj("setup", "agent", str(registry), "some").returncode == 0
    assert tomllib.loads(machine.config.read_text())["profiles"]["some"] == {
        "kind": "acp",
        "command": ["npx", "--yes", "@some/agent@1.0.0", "--acp"],
        "environment": {"A": "b"},
    }
    assert "already" in machine.mj("setup", "agent", str(registry), "some").stderr
