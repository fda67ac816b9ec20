"""The real Claude as a parent, and the real Codex as its child."""

import os
from contextlib import ExitStack

import pytest

from tests.sessions.test_real_agents import daemon_with
from tests.support import real_agents
from tests.support.delegation import call, children, hears, start_parent
from tests.support.sessions import RemoteSession
from tests.support.sshd import Sshd

pytestmark = [pytest.mark.agents, pytest.mark.timeout(600)]


def model_of(daemon, profile_id):
    return {"model": daemon.call("GET", f"/profiles/{profile_id}/config", timeout=150)["model"]}


@pytest.mark.parametrize("target", ["localhost", "host"])
def test_claude_delegates_to_codex(tmp_path, project, target):
    with ExitStack() as stack:
        toml, place = "[profiles.scripted]\nkind = 'shell'\n", {}
        if target == "host":
            sshd = stack.enter_context(
                Sshd(tmp_path / "host", environ={"PATH": os.environ["PATH"]})
            )
            (sshd.home / "work").mkdir()
            (sshd.home / "work" / "cache").symlink_to(real_agents.cache_dir())
            toml += sshd.toml(workspace_prefix="work")
            toml += '\n[targets.host]\nkind = "bare"\nmachine = "remote"\n'
            place = {"target_id": "host", "project_is_local": True}
        daemon = stack.enter_context(daemon_with(tmp_path, "claude", "codex", toml=toml))
        policy = {"mode": "mjolnir", "straightforward": model_of(daemon, "codex")}
        parent = start_parent(daemon, project, profile_id="claude", subagents=policy, **place)
        stack.callback(parent.destroy)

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
