"""The rules for which "don't ask again" stands. The words are those of the real adapters."""

import pytest

from mjolnir.harnesses import HARNESSES

AGAIN = "Yes, and don't ask again for "


@pytest.mark.parametrize(
    ("command", "named", "rules"),
    [
        ("git gc --auto", "git gc *", ["git gc *"]),
        ("python3 -c 'print(1)'", "python3 -c 'print(1)'", [r"python3 -c 'print\(1\)'"]),
        (
            "make a && go vet; cc x",
            "make a *, go vet *, and cc x",
            ["make a *", "go vet *", "cc x"],
        ),
        ("./long.sh x", "similar", ["./long.sh x"]),
        ("./long.sh *", "similar", []),
        ("./say this and sudo", "./say this and sudo", ["./say this and sudo"]),
        ("./say this and rm *", "./say this and rm *", []),
    ],
)
def test_claudes_commands_are_never_widened(command, named, rules):
    words = command, f"reason: Why\ncommand: {command}", f"{AGAIN}{named} commands"
    assert HARNESSES["claude"].lasting_rules(*words) == [f"Bash({each})" for each in rules]


@pytest.mark.parametrize(
    ("subject", "details", "choice", "rules"),
    [
        ("mcp__db__query", "command: x", f"{AGAIN}Query commands", ["mcp__db__query"]),
        (
            "mcp__db__drop",
            "command: mcp__db__drop",
            f"{AGAIN}mcp__db__drop commands",
            ["Bash(mcp__db__drop)"],
        ),
        ("Fetch https://a.example/x", "", f"{AGAIN}a.example", ["WebFetch(domain:a.example)"]),
        ("Load skill: pdf", "", f"{AGAIN}pdf", ["Skill(pdf)"]),
        ("Edit a.py", "", "Yes, allow all edits during this session", []),
        ("Ready to code?", "", "Yes, and bypass permissions", []),
    ],
)
def test_claudes_other_tools(subject, details, choice, rules):
    assert HARNESSES["claude"].lasting_rules(subject, details, choice) == rules


@pytest.mark.parametrize(
    ("choice", "rules"),
    [
        (
            "commands that start with `git 'a b'`",
            ['prefix_rule(pattern=["git", "a b"], decision="allow")'],
        ),
        ("commands that start with `echo '`", []),
        ("this command in this session", []),
    ],
)
def test_codex(choice, rules):
    assert HARNESSES["codex"].lasting_rules("", "", AGAIN + choice) == rules
