import json
import shlex
import subprocess
import tomllib

import pytest
import yaml

from mjolnir.monitor.consent.permissions import AGENTS
from tests.support.consent import Machine

CHANGING = [(a.name, each.key) for a in AGENTS for each in a.permissions if each.installer]
CLAUDE = ".claude/settings.json"
HERMES = ".hermes/config.yaml"
BELL = '{"hooks": [{"type": "command", "command": "bell"}]}'
THEIRS = {
    CLAUDE: '{\n    "statusLine": {"type": "command", "command": "echo \\u00e9", "padding": 1},\n'
    f'    "hooks": {{"Stop": [{BELL}], "PreCompact": []}}\n}}',
    ".claude/CLAUDE.md": "# Mine\r\nBe brief.",
    ".codex/hooks.json": '\ufeff{"hooks":{}}',
    ".gemini/settings.json": '// mine\r\n{\r\n\t"theme": "dark" // too\r\n}\r\n',
    ".gemini/config/hooks.json": '{"mine": {"Stop": [{"command": "bell"}]}}\n',
    ".kiro/settings/cli.json": '{"chat.defaultAgent": "kiro_default"}',
    ".vibe/hooks.toml": '[[hooks]] # mine\nname = "bell"\ntype = "post_agent"\ncommand = "bell"',
    HERMES: "model: x # mine\nhooks: {} # none\nagent:\n  turns: 3\n",
    ".hermes/shell-hooks-allowlist.json": '{"approvals": []}',
    ".config/kitty/kitty.conf": "\nfont_size 12\n",
}


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.mark.parametrize("files", [{}, THEIRS], ids=["empty", "theirs"])
def test_every_installer_runs_twice_and_leaves_no_trace(tmp_path, machine, files):
    for name, text in files.items():
        machine.write(name, text)
    before = machine.tree()
    for agent, key in CHANGING:
        so_far = machine.tree()
        assert machine.answer(agent, key, True) is None
        assert machine.tree() != so_far
    installed = machine.tree()

    restarted = Machine(tmp_path)
    assert restarted.snapshot().unapplied_grants is None
    assert restarted.tree() == installed
    for agent, key in CHANGING:
        assert restarted.answer(agent, key, False) is None
    assert restarted.tree() == before


def test_revoking_keeps_what_the_user_has_changed_since(machine):
    for name, text in THEIRS.items():
        machine.write(name, text)
    for agent, key in CHANGING:
        machine.answer(agent, key, True)
    for name in THEIRS:
        machine.write(name, (machine.home / name).read_bytes() + b"\n\n")
    for agent, key in CHANGING:
        assert machine.answer(agent, key, False) is None

    left = {name: data.decode() for name, data in machine.tree().items() if data is not None}
    assert left.keys() == THEIRS.keys()
    assert all(text.endswith("\n\n") and "mjolnir" not in text for text in left.values())
    assert left[".gemini/settings.json"] == THEIRS[".gemini/settings.json"] + "\n\n"
    assert json.loads(left[CLAUDE]) == {
        **json.loads(THEIRS[CLAUDE]),
        "hooks": {"Stop": [json.loads(BELL)]},
    }
    assert yaml.safe_load(left[HERMES]) == {"model": "x", "agent": {"turns": 3}}


def test_a_link_and_its_files_mode_are_kept(machine):
    real = machine.write("dotfiles/claude.json", "{}")
    real.chmod(0o640)
    link = machine.home / CLAUDE
    link.parent.mkdir()
    link.symlink_to("../dotfiles/claude.json")
    for grant in (True, False):
        machine.answer("claude-code", "hooks", grant)
        assert link.is_symlink()
        assert real.stat().st_mode & 0o777 == 0o640
        assert ("PermissionRequest" in real.read_text()) == grant


@pytest.mark.parametrize(
    ("agent", "name", "text", "reason"),
    [
        ("claude-code", CLAUDE, '{"key": "hunter2",}', "is malformed"),
        ("claude-code", CLAUDE, '{"hooks": {"Stop": "bell"}}', "hooks.Stop must be a list"),
        ("claude-code", CLAUDE, '{"a":' * 100_000, "nested too deeply"),
        ("claude-code", CLAUDE, " " * 2**20 + "{}", "larger than the limit"),
        ("claude-code", CLAUDE, "{}".encode("utf-16"), "not UTF-8"),
        ("mistral-vibe", ".vibe/hooks.toml", "[[hooks]", "is malformed"),
        ("hermes", HERMES, "key: [hunter2\nb: 1", "invalid YAML at line 2"),
        ("hermes", HERMES, "hooks: {on_session_end: [{command: bell}]}", "indented lists"),
        ("hermes", ".hermes/shell-hooks-allowlist.json", "{", "is malformed"),
        ("kiro-cli", ".kiro/settings/cli.json", "{", "cli.json is malformed"),
        ("kiro-cli", ".kiro/settings/cli.json", '{"chat.defaultAgent": "gone"}', "has no file"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_cannot_be_edited_is_reported_and_left_alone(
    machine, agent, name, text, reason
):
    machine.write(name, text)
    before = machine.tree()
    error = machine.answer(agent, "hooks", True)
    assert reason in error
    assert "hunter2" not in error
    assert [each.reason for each in machine.snapshot().unapplied_grants] == [error]
    assert machine.answer(agent, "hooks", False) is None
    assert machine.tree() == before


def test_a_read_only_file_is_not_replaced(machine):
    machine.write(CLAUDE, "{}").chmod(0o444)
    before = machine.tree()
    assert "is read-only" in machine.answer("claude-code", "hooks", True)
    assert machine.answer("claude-code", "hooks", False) is None
    assert machine.tree() == before


def test_a_revocation_that_fails_says_so_and_can_be_retried(machine):
    machine.answer("claude-code", "hooks", True)
    installed = (machine.home / CLAUDE).read_text()
    machine.write(CLAUDE, installed + "}")
    assert "is malformed" in machine.answer("claude-code", "hooks", False)
    assert machine.snapshot().unapplied_grants is None
    machine.write(CLAUDE, installed)
    assert machine.answer("claude-code", "hooks", False) is None
    assert machine.tree() == {}


def test_hooks_follow_mjolnir_and_the_agent_when_they_move(tmp_path, machine):
    machine.answer("claude-code", "hooks", True)
    machine.answer("claude-code", "statusline", True)
    Machine(tmp_path, python="/new/python")
    text = (machine.home / CLAUDE).read_text()
    assert text.count("/new/python") == text.count("hook-post") == 8

    Machine(tmp_path, CLAUDE_CONFIG_DIR=str(machine.home / "work"))
    assert set(machine.tree()) == {"work", "work/settings.json"}


def test_two_instances_leave_each_others_changes_alone(tmp_path, machine):
    machine.write(CLAUDE, THEIRS[CLAUDE])
    other = Machine(tmp_path, label="mjolnir-other")
    for each, grant in [(machine, True), (other, True), (machine, False), (other, False)]:
        for key in ("hooks", "statusline"):
            assert each.answer("claude-code", key, grant) is None
        text = (machine.home / CLAUDE).read_text()
        assert text.count(str(each.data / "daemon.sock")) == 8 * grant
    assert json.loads(text)["statusLine"] == json.loads(THEIRS[CLAUDE])["statusLine"]


def test_hooks_and_the_users_statusline_work_after_mjolnir_is_uninstalled(tmp_path):
    machine = Machine(tmp_path, python="/no/such/python")
    own = "sed 's/^/got /' # it's mine"
    path = machine.write(CLAUDE, json.dumps({"statusLine": {"type": "command", "command": own}}))
    for key in ("hooks", "statusline"):
        machine.answer("claude-code", key, True)
    settings = json.loads(path.read_text())

    def run(command):
        done = subprocess.run(["sh", "-c", command], input=b'"a\\n%s"\n', capture_output=True)
        return done.returncode, done.stdout, done.stderr

    assert run(settings["statusLine"]["command"]) == (0, b'got "a\\n%s"\n', b"")
    assert run(settings["hooks"]["Stop"][0]["hooks"][0]["command"]) == (0, b"", b"")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "a: 1",
        "hooks:\na: 1\n",
        "hooks: null",
        "hooks:\r\n    on_session_end: # mine\r\n    - command: bell\r\n",
        "hooks:\n  on_session_end: []\n  other:\n    - command: bell\n",
    ],
)
def test_hermes_gets_approved_hooks_in_any_layout(machine, text):
    path = machine.write(HERMES, text)
    assert machine.answer("hermes", "hooks", True) is None
    hooks = yaml.safe_load(path.read_text())["hooks"]
    approvals = json.loads(path.with_name("shell-hooks-allowlist.json").read_text())["approvals"]
    assert len(approvals) == 3
    assert all(hooks[each["event"]][0]["command"] == each["command"] for each in approvals)
    assert all(path.read_text().count(word) == text.count(word) for word in ("bell", "# mine"))


def test_vibe_gets_a_command_that_needs_no_shell(machine):
    machine.answer("mistral-vibe", "hooks", True)
    [hook] = tomllib.loads((machine.home / ".vibe/hooks.toml").read_text())["hooks"]
    assert hook["type"] == "post_agent"
    assert shlex.split(hook["command"])[-1] == str(machine.data / "daemon.sock")


def test_kiro_keeps_the_users_default_agent(machine):
    settings = machine.write(".kiro/settings/cli.json", '{"chat.defaultAgent": "mine"}')
    agent = machine.write(".kiro/agents/mine.json", '{"name": "mine"}')
    machine.answer("kiro-cli", "hooks", True)
    assert json.loads(settings.read_text()) == {"chat.defaultAgent": "mine"}
    assert set(json.loads(agent.read_text())["hooks"]) == {"postToolUse", "stop"}
    assert list(agent.parent.iterdir()) == [agent]


def test_an_old_agent_is_refused_until_it_is_updated(tmp_path, machine):
    program = tmp_path / "bin/claude"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\necho '2.1.99 (Claude Code)'")
    program.chmod(0o755)
    assert "2.1.99 is below the required version" in machine.answer("claude-code", "hooks", True)
    assert machine.tree() == {}
    program.write_text("#!/bin/sh\necho '2.1.122 (Claude Code)'")
    assert machine.answer("claude-code", "hooks", True) is None
