"""Entries in the format of the ACP registry."""

import json

import pytest

from mjolnir.cli.machine.acp_registry import read_agent

BINARY = {"archive": "https://example.invalid/a.zip", "cmd": "./bin/some", "args": ["serve"]}


def entry(**distribution):
    return json.dumps({"id": "some", "distribution": distribution})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("text", "command"),
    [
        (entry(uvx={"package": "some==1", "args": ["acp"]}), ["uvx", "some==1", "acp"]),
        (entry(binary={"linux-x86_64": BINARY}), ["some", "serve"]),
    ],
)
def test_an_entry_gives_a_command(text, command, encoding):
    assert read_agent(text.encode(encoding), None, "linux-x86_64").profile["command"] == command


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("<html>", "not JSON"),
        ("[]", "no agent"),
        ('{"agents": [{"id": "a"}, {"id": "b"}]}', "a, b"),
        (entry(binary={"darwin-aarch64": BINARY}), "on linux-x86_64"),
        (entry(npx={"package": "--call=x"}), "no way"),
        (entry(npx={"package": "some", "args": "--acp"}), "list of strings"),
    ],
)
def test_what_cannot_be_run_is_refused(text, words):
    with pytest.raises(ValueError, match=words):
        read_agent(text.encode(), None, "linux-x86_64")
