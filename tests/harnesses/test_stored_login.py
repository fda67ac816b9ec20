"""Finding a login. A script that answers as `security` does stands in for the Keychain."""

import json

import pytest

from mjolnir.harnesses import HARNESSES
from mjolnir.harnesses.stored_login import has_login, read_login

LOGIN = {"claudeAiOauth": {"accessToken": "é"}}
TEXT = json.dumps(LOGIN, ensure_ascii=False)


def security(status, printed=""):
    return ["sh", "-c", f'echo "$0"; exit {status}', printed]


@pytest.mark.parametrize("printed", [json.dumps(LOGIN), TEXT.encode().hex()])
def test_the_keychain_comes_before_the_file(tmp_path, printed):
    (tmp_path / "login").write_text('{"stale": true}')
    assert read_login(str(tmp_path / "login"), security(0, printed)) == LOGIN


@pytest.mark.parametrize("status", [44, 36])
def test_the_file_stands_in_for_a_keychain_that_is_empty_or_locked(tmp_path, status):
    (tmp_path / "login").write_text(TEXT)
    assert read_login(str(tmp_path / "login"), security(status)) == LOGIN


def test_a_locked_keychain_is_not_taken_for_a_logout(tmp_path):
    assert not has_login(str(tmp_path / "login"), security(44))
    with pytest.raises(OSError, match="unlock-keychain"):
        read_login(str(tmp_path / "login"), security(36))


@pytest.mark.parametrize(
    ("home", "user", "account", "service"),
    [
        ("/Users/me/.claude", "me", "me", "Claude Code-credentials"),
        ("/Users/me/work", "a b", "claude-code-user", "Claude Code-credentials-b6542e25"),
    ],
)
def test_claudes_entry_is_named_for_its_home(home, user, account, service):
    claude, environ = HARNESSES["claude"], {"HOME": "/Users/me", "USER": user}
    command = claude.keychain_command(home, environ, "darwin")
    assert command[1:] == ["find-generic-password", "-a", account, "-w", "-s", service]
    assert claude.keychain_command(home, environ, "linux") == []
