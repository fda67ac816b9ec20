"""The real Claude as a parent, and the real Codex as its child."""

import json
import os
from contextlib import ExitStack

import pytest

from tests.sessions.test_real_agents import UNCONSTRAINED, daemon_with, mj
from tests.support import real_agents
from tests.support.daemon import wait_until
from tests.support.delegation import call, children, hears, start_parent
from tests.support.repositories import git
from tests.support.sessions import RemoteSession
from tests.support.sshd import Sshd

pytestmark = [pytest.mark.agents, pytest.mark.timeout(600)]

COMMIT = "git -c user.name=Test -c user.email=test@example.org commit"
PUSH = "run: git push origin HEAD:refs/heads/work 2> pushed.txt"


def reviewed(parent, findings):
    """The note is the last that the reviewer reads, so the scripted model does as it says."""
    parent.answer(call("request_review", note=f"say: {json.dumps({'findings': findings})}"))
    verdict = wait_until(lambda: parent.get("/review")["review"].get("verdict"), timeout=150)
    hears(parent, verdict["text"])
    return verdict["kind"]


def model_of(daemon, profile_id):
    return {"model": daemon.call("GET", f"/profiles/{profile_id}/config", timeout=150)["model"]}


@pytest.mark.parametrize("target", ["localhost", "host"])
def test_claude_delegates_to_codex_and_is_reviewed(tmp_path, project, target):
    with ExitStack() as stack:
        toml, place = UNCONSTRAINED, {}
        if target == "host":
            sshd = stack.enter_context(
                Sshd(tmp_path / "host", environ={"PATH": os.environ["PATH"]})
            )
            (sshd.home / "work").mkdir()
            (sshd.home / "work" / "cache").symlink_to(real_agents.cache_dir())
            toml += sshd.toml(workspace_prefix="work")
            toml += '\n[targets.host]\nkind = "bare"\nmachine = "remote"\npermissions = "yolo"\n'
            place = {"target_id": "host", "project_is_local": True}
        daemon = stack.enter_context(daemon_with(tmp_path, "claude", "codex", toml=toml))
        policy = {"mode": "mjolnir", "straightforward": model_of(daemon, "codex")}
        review = {"mode": "push", "reviewers": [policy["straightforward"]]}
        parent = start_parent(
            daemon, project, profile_id="claude", subagents=policy, review=review, **place
        )

        # The scripted model takes one step a turn, so its reminder finds it without a report.
        parent.answer(call("spawn", task_name="edit", instructions="run: echo hi > child.txt"))
        [child] = children(parent)
        assert child.get()["harness_kind"] == "codex"
        hears(parent, "which did not hand back")
        assert (parent.directory / "child.txt").read_text() == "hi\n"

        child.until(state="Parked")
        handback = call("handback", report="say: woken")
        parent.answer(call("send_message", session_id="edit", text=handback))
        hears(parent, "Report from your sub-agent")
        assert parent.wait()["final_message"] == "woken"
        assert child.wait()["report_source"] == "handback"

        parent.answer(f"run: git add child.txt && {COMMIT} -m child")
        assert reviewed(parent, ["child.txt:1: is curt"]) == "findings"
        parent.answer(PUSH)
        assert "has not passed review" in (parent.directory / "pushed.txt").read_text()
        assert git(project, "branch", "--list", "work") == ""
        parent.answer(f"run: echo hello > child.txt && {COMMIT} -am fix")
        assert reviewed(parent, []) == "clean"
        parent.answer(PUSH)
        assert git(project, "show", "work:child.txt") == "hello"

        parent.answer(call("write_memory", path="MEMORY.md", text="Greet in full."))
        assert parent.get("/memory")["documents"] == [{"path": "MEMORY.md", "bytes": 15}]
        parent.destroy()

        rows = json.loads(mj(daemon, "search", "curt", "woken", "--json"))["rows"]
        assert [(each["id"], each["archived"]) for each in rows] == [(parent.id, True)]
        restored = RemoteSession(daemon, mj(daemon, "resume", "--wiki", parent.id).split()[0])
        stack.callback(restored.destroy)
        assert restored.get()["target_id"] == target
        assert restored.answer("say: back") == "back"
        # Both are in what the agent itself has recorded of its conversation.
        heard = "".join(each.read_text() for each in tmp_path.rglob(f"*{restored.id}*/*.jsonl"))
        assert ("is curt" in heard, "Greet in full." in heard) == (True, True)


@pytest.mark.parametrize("kind", ["claude", "codex"])
def test_an_oracle_cannot_write_where_its_parent_may_do_anything(tmp_path, project, kind):
    with daemon_with(tmp_path, kind) as daemon:
        choice = model_of(daemon, kind)
        parent = start_parent(
            daemon, project, profile_id=kind, subagents=None, oracle_choice=choice
        )
        parent.answer(call("ask_oracle", question="run: echo no > oracle.txt"))
        hears(parent, "your oracle")
        everyone = daemon.call("GET", "/sessions")["sessions"]
        [oracle] = [RemoteSession(daemon, each["id"]) for each in everyone if each.get("role")]
        assert any("oracle.txt" in each for each in oracle.texts("tool"))
        assert not (parent.directory / "oracle.txt").exists()


@pytest.mark.parametrize("kind", ["claude", "codex", "opencode"])
def test_an_agent_keeps_a_memory_is_gated_and_reviews(tmp_path, project, kind):
    with daemon_with(tmp_path, kind) as daemon:
        review = {"mode": "push", "reviewers": [model_of(daemon, kind)]}
        author = start_parent(daemon, project, profile_id=kind, subagents=None, review=review)
        author.answer(call("write_memory", path="MEMORY.md", text="A note."))
        assert author.get("/memory")["documents"] == [{"path": "MEMORY.md", "bytes": 8}]
        author.answer(f"run: echo more >> README.md && {COMMIT} -am more")
        author.answer(PUSH)
        assert "has not passed review" in (author.directory / "pushed.txt").read_text()
        assert reviewed(author, []) == "clean"
        author.answer(PUSH)
        assert git(project, "show", "work:README.md") == "hello\nmore"
