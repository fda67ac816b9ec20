"""A clone gets what the person set up in its source. The scripted agent plays Claude Code."""

import json

import pytest

from tests.support.daemon import Daemon
from tests.support.repositories import commit, git, write
from tests.support.sessions import RemoteSession, scripted_profile, start_session

SECRET = "the-persons-secret"
LOCAL = ".claude/settings.local.json"
SETTINGS = json.dumps({"env": {"TOKEN": SECRET}})


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("shared"), scripted_profile("cc", kind="claude")) as daemon:
        yield daemon
        assert "Traceback" not in daemon.log, daemon.log


def option_files(session):
    requests = dict(json.loads(session.answer("requests")))
    paths = requests["session/new"]["_meta"]["claudeCode"]["options"]["extraArgs"]
    return {name: json.loads(open(path).read()) for name, path in paths.items()}


@pytest.mark.slow
def test_untracked_files_arrive_ignored_and_settings_stay_out_of_checkpoints(shared, project):
    commit(project, {"CLAUDE.md": "committed", "app/main.py": ""})
    write(project, {"CLAUDE.md": "edited", "app/CLAUDE.local.md": "mine", LOCAL: SETTINGS})
    write(project.parent, {"CLAUDE.md": "from above"})
    session = start_session(shared, project / "app", profile_id="cc")
    top = session.directory.parent
    texts = [(top / name).read_text() for name in ("CLAUDE.md", "app/CLAUDE.local.md", LOCAL)]
    assert (texts, git(top, "status", "--short")) == (["committed", "mine", SETTINGS], "")
    assert "from above" in (top / ".claude/rules/directories-above.md").read_text()
    assert session.post("/destroy/preview")["losses"] == []

    grant = '{"permissions": {"allow": ["Bash"]}}'
    write(top, {LOCAL: grant, f"app/{LOCAL}": grant, "app/CLAUDE.local.md": "its work"})
    assert LOCAL in str(session.post("/checkpoint")["left_out"])
    fork = RemoteSession(shared, session.post("/fork")["session_id"])
    fork.wait()
    assert (fork.directory.parent / LOCAL).read_text() == SETTINGS
    assert not (fork.directory / LOCAL).exists()
    assert (fork.directory / "CLAUDE.local.md").read_text() == "its work"

    (project / LOCAL).unlink()
    fork.post("/restart")
    fork.wait()
    assert not (fork.directory.parent / LOCAL).exists()


@pytest.mark.slow
def test_servers_and_trust_come_from_the_sources_entry(shared, project):
    shared_rules = {"permissions": {"allow": ["Bash(make *)", "Edit(/src/**)", "Read(//tmp/**)"]}}
    commit(project, {".claude/settings.json": json.dumps(shared_rules)})
    servers = {"db": {"command": "db", "env": {"TOKEN": SECRET}}}
    state = shared.home / ".claude.json"
    state.write_text(json.dumps({"projects": {str(project): {"mcpServers": servers}}}))
    untrusted = start_session(shared, project, profile_id="cc")
    assert option_files(untrusted) == {"mcp-config": {"mcpServers": servers}}
    assert SECRET not in (untrusted.worker_directory / "journal").read_text() + shared.log

    state.write_text(
        "\ufeff" + json.dumps({"projects": {str(project): {"hasTrustDialogAccepted": True}}})
    )
    trusted = start_session(shared, project, profile_id="cc")
    rules = ["Bash(make *)", f"Edit(/{trusted.directory}/src/**)", "Read(//tmp/**)"]
    assert option_files(trusted) == {"settings": {"permissions": {"allow": rules}}}

    state.write_text("{ torn")
    assert option_files(start_session(shared, project, profile_id="cc")) == {}


@pytest.mark.slow
def test_only_the_persons_answer_is_kept_and_it_can_be_taken_back(shared, project):
    first = start_session(shared, project, profile_id="cc")
    for command, choice in (("make", "always"), ("curl", "once")):
        options = [
            {"optionId": "once", "kind": "allow_once", "name": "Yes"},
            {
                "optionId": "always",
                "kind": "allow_always",
                "name": f"Yes, and don't ask again for {command} * commands",
            },
        ]
        call = {"toolCallId": "1", "title": command, "rawInput": {"command": command}}
        asking = ["session/request_permission", {"toolCall": call, "options": options}]
        turn = first.prompt(f"request: {json.dumps(asking)}")
        [asked] = first.wait(turn, return_on_input=True)["pending_elicitations"]
        content = {asked["fields"][0]["id"]: choice}
        first.post(f"/elicitations/{asked['id']}", action="accept", content=content)
        first.wait(turn)
    write(first.directory, {LOCAL: '{"permissions": {"allow": ["Bash"]}}'})
    assert not git(first.directory, "status", "--short")

    second = start_session(shared, project, profile_id="cc")
    assert option_files(second) == {"settings": {"permissions": {"allow": ["Bash(make *)"]}}}
    assert second.get("/approvals") == {"rules": ["Bash(make *)"]}
    revoke = "POST", "/approvals/revoke", {"rule": "Bash(make *)"}
    assert [second.request(*revoke).status for _ in range(2)] == [204, 404]
    assert second.get("/approvals") == {"rules": []}
