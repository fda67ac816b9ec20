import json
import os

import pytest

from tests.support.daemon import wait_until
from tests.support.delegation import call, children, hears, spawn, start_parent, steps
from tests.support.processes import processes_under
from tests.support.running_targets import fleet_of
from tests.support.sessions import RemoteSession


def test_a_child_edits_hands_back_is_parked_and_is_woken(daemon, project):
    parent = start_parent(daemon, project, no_github_events=True)
    work = steps(
        'run: echo hi > new.txt; echo detail > "$(echo .mj-agents/*/)notes.md"',
        call("handback", report="wrote new.txt"),
    )
    spawned = json.loads(parent.answer(call("spawn", task_name="write", instructions=work)))
    child = RemoteSession(daemon, spawned["session_id"])

    [report] = hears(parent, "wrote new.txt")
    assert child.id in report
    ended = child.wait()
    assert (ended["outcome"], ended["final_message"]) == ("finished", "wrote new.txt")
    assert ended["report_source"] == "handback"
    assert child.until(state="Parked")["no_github_events"] is True
    assert processes_under(child.worker_directory) == []
    diff = parent.request("GET", "/diff").body.decode()
    assert "new.txt" in diff
    assert "notes.md" not in diff
    notes = f"{spawned['report_directory']}/notes.md"
    assert parent.answer(call("fetch", path=notes)) == "detail\n"

    parent.answer(call("send_message", session_id="write", text="recall"))
    [fallback] = hears(parent, "which did not hand back")
    assert "only reminder" in fallback
    assert sum("only reminder" in each for each in child.texts("user")) == 1
    # It still has its conversation, in which the instructions came once, and last.
    [recalled] = [each for each in child.texts("agent") if " | " in each]
    assert recalled.count("You are a sub-agent") == 1
    assert recalled.partition(" | ")[0].endswith(work)
    assert child.wait()["report_source"] == "last_message"

    listed = {all_: daemon.call("GET", f"/sessions?all={all_}") for all_ in ("true", "false")}
    assert child.id in [each["id"] for each in listed["true"]["sessions"]]
    assert child.id not in [each["id"] for each in listed["false"]["sessions"]]
    usage = json.loads(daemon.mj("usage", "--parent", parent.id, "--json").stdout)
    assert [each["session_id"] for each in usage["sessions"]] == [parent.id, child.id]
    turns = [len(each["turns"]) for each in usage["sessions"]]
    assert (turns[1], usage["coverage"]["recorded_turns"]) == (3, sum(turns))

    parent.suspend()
    parent.resume()
    assert parent.answer(call("fetch", path=notes)) == "detail\n"
    parent.destroy()
    assert child.request("GET").status == 404


@pytest.mark.slow
def test_working_children_are_limited_hold_up_a_checkpoint_and_stop_with_a_suspend(daemon, project):
    parent = start_parent(daemon, project)
    one, two = spawn(parent, "until: never", "one"), spawn(parent, "until: never", "two")
    third = parent.request("POST", "/subagents", {"task_name": "t", "instructions": "say: x"})
    assert (third.status, "max_concurrent" in third.json["error"]) == (409, True)
    one.until_said("waiting")
    refused = parent.request("POST", "/checkpoint")
    assert (refused.status, "still working" in refused.json["error"]) == (409, True)
    task = {"task_name": "t", "instructions": "say: x"}
    for path, body in [("/subagents", task), ("/checkpoint", {}), ("/fork", {})]:
        assert one.request("POST", path, body).status == 409
    message = {"text": "hello", "sender_session_id": one.id}
    assert two.request("POST", "/message", message).status == 400

    assert parent.answer(call("close", session_id=two.id)) == "Closed."
    large = parent.directory / ".mj-agents" / "large"
    large.touch()
    os.truncate(large, 65 * 2**20)
    parent.post("/suspend", acknowledge_unpublished_work=True)
    assert "64 MiB" in parent.wait()["message"]
    assert one.get()["chat_phase"] == "running"
    large.unlink()
    assert parent.post("/suspend", acknowledge_unpublished_work=True) == {
        "session_id": parent.id,
        "stopped_subagents": 1,
        "subagents_not_handed_back": 1,
        "warning": "1 sub-agent has not handed back; suspending stops it",
    }
    assert parent.wait()["session"]["lifecycle"] == "suspended"
    assert one.wait()["outcome"] == "stopped"
    assert not one.worker_directory.exists()
    assert one.request("POST", "/resume").status == 409
    parent.resume()
    wait_until(lambda: one.id in parent.answer("anything"), "the parent to hear")
    assert "stopped for good" in parent.answer(call("send_message", session_id="one", text="x"))


def test_a_child_that_crashes_tells_its_parent(daemon, project):
    parent = start_parent(daemon, project)
    child = spawn(parent, "crash")
    [told] = hears(parent, "No report from")
    assert "status 3" in told
    ended = child.wait()
    assert (ended["outcome"], ended.get("report_source")) == ("error", None)

    for fields, status in [
        ({"task_type": "subtle"}, 409),
        ({"model": "large"}, 400),
        ({"working_directory": "../.."}, 400),
        ({"working_directory": "absent"}, 409),
    ]:
        body = {"task_name": "t", "instructions": "say: x", **fields}
        assert parent.request("POST", "/subagents", body).status == status, fields
    assert "no tool 'handback'" in parent.answer(call("handback", report="x"))
    assert "no sub-agent" in parent.answer(call("close", session_id=parent.id))


@pytest.mark.slow
def test_a_report_made_while_the_daemon_is_dead_arrives_once(daemon, project):
    parent = start_parent(daemon, project)
    directory = parent.directory
    child = spawn(parent, steps("until: go", "run: touch went", call("handback", report="safe")))
    child.until_said("waiting")
    daemon.kill()
    (directory / "go").touch()
    wait_until((directory / "went").exists, "the child to go on")
    daemon.start()
    assert child.wait()["report_source"] == "handback"
    child.until(state="Parked")
    assert len(hears(parent, "safe")) == 1
    assert [each.id for each in children(parent)] == [child.id]


@pytest.mark.slow
def test_the_oracle_is_one_read_only_session(daemon, project):
    parent = start_parent(daemon, project, subagents=None, oracle_choice={"model": "large"})
    assert {"ask_oracle", "spawn"} & set(json.loads(parent.answer("tools"))) == {"ask_oracle"}
    parent.answer(call("ask_oracle", question="permit"))
    hears(parent, "deny")
    parent.answer(call("ask_oracle", question="say: second answer"))
    hears(parent, "second answer")

    everyone = daemon.call("GET", "/sessions")["sessions"]
    [oracle] = [each for each in everyone if each.get("parent_session_id") == parent.id]
    settings = {each["key"]: each["current"] for each in oracle["config_options"]}
    assert (settings["model"], settings["mode"]) == ("large", "read-only")

    parent.post("/move", oracle=False, subagents={"mode": "single_model", "model": "ignored"})
    moved = parent.wait()["session"]
    assert (moved.get("oracle"), moved["oracle_choice"]) == (None, {"model": "large"})
    assert "spawn" in json.loads(parent.answer("tools"))


def test_a_choice_that_no_profile_offers_is_unprocessable(daemon, project):
    body = {
        "workspace_id": daemon.call("POST", "/workspaces", {"name": "tests"})["workspace"]["id"],
        "project_directory": str(project),
        "subagents": {"mode": "mjolnir", "subtle": {"model": "absent"}},
    }
    refused = daemon.request("POST", "/sessions", body)
    assert (refused.status, refused.json["code"]) == (422, "subagent_choice_unavailable")


@pytest.mark.slow
def test_children_memory_and_the_gate_work_in_a_container_without_a_network(tmp_path, project):
    with fleet_of(tmp_path, "podman") as fleet:
        engine = fleet.stations["podman"].engine
        choice = {"mode": "mjolnir", "straightforward": {"model": "small"}}
        review = {"mode": "push", "reviewers": [{"model": "small"}]}
        parent = start_parent(
            fleet.daemon, project, target_id="podman", subagents=choice, review=review
        )
        work = steps("run: ls /sys/class/net > links.txt", call("handback", report="listed"))
        parent.answer(call("spawn", task_name="list", instructions=work))
        hears(parent, "listed")
        assert parent.answer("run: cat links.txt") == "lo\n"
        assert parent.answer(call("write_memory", path="MEMORY.md", text="no network")) == "Saved."
        pushing = "run: git init -q --bare /tmp/remote && git push /tmp/remote HEAD:refs/heads/work"
        assert "has not passed review" in parent.answer(pushing)
        assert len(engine.containers()) == 1
        parent.destroy()
        assert engine.containers() == []
