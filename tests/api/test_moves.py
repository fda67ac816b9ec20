import pytest

from tests.support.repositories import commit
from tests.support.sessions import MESSY_WORK, RemoteSession, start_session, state_of


def move(session, **fields):
    assert session.request("POST", "/move", fields).status == 202
    return session.wait()


@pytest.mark.slow
def test_a_change_of_profile_keeps_the_checkout_and_the_conversation(shared, project):
    commit(project, {".gitignore": "built\n"})
    session = start_session(shared, project, prompt="run: echo kept > built")
    preview = session.post("/move/preview", profile_id="twin")
    assert (preview["keeps_checkout"], preview["hands_off"]) == (True, False)
    assert move(session, profile_id="twin")["session"]["profile_id"] == "twin"
    assert session.answer("recall") == "run: echo kept > built | recall"
    assert (session.directory / "built").exists()


@pytest.mark.slow
def test_a_change_of_target_and_agent_carries_the_work_and_an_account(session):
    session.answer(MESSY_WORK)
    before = state_of(session.directory)
    arrived = move(session, target_id="second", profile_id="other-kind")
    assert (arrived["outcome"], arrived["session"]["target_id"]) == ("finished", "second")
    assert state_of(session.directory) == before
    assert "git stash" in session.answer("recall")
    assert session.get("/move-sources") == {"sources": []}


@pytest.mark.slow
def test_a_queue_is_never_dropped_unasked_and_the_cut_prompt_is_never_resent(session):
    cut, queued = session.prompt("count: 100000 20"), session.prompt("say: next", queue=True)
    assert session.request("POST", "/move", {"profile_id": "twin"}).status == 409
    assert move(session, profile_id="twin", queue="start")["turn_id"] == queued
    assert session.wait(cut)["outcome"] == "cancelled"
    assert session.texts("user") == ["count: 100000 20", "say: next"]


def test_a_move_that_cannot_be_right_changes_nothing(session):
    agent = session.answer("pid")
    for fields, status in [
        ({}, 400),
        ({"profile_id": "absent"}, 400),
        ({"target_id": "podman"}, 400),
        ({"profile_id": "scripted"}, 409),
    ]:
        assert session.request("POST", "/move", fields).status == status
    assert session.request("DELETE", "/move").status == 409
    assert session.answer("pid") == agent


@pytest.mark.slow
def test_a_destination_that_fails_or_is_cancelled_leaves_the_session_resumable(session):
    session.answer(MESSY_WORK)
    before = state_of(session.directory)
    assert move(session, profile_id="broken")["outcome"] == "stopped"
    session.resume()
    session.post("/move", profile_id="stuck")
    session.until(progress="Starting the agent")
    assert session.request("DELETE", "/move").status == 202
    assert "cancelled" in session.wait()["message"]
    assert session.resume()["session"]["profile_id"] == "scripted"
    assert state_of(session.directory) == before


def test_a_restart_gives_a_new_agent_the_same_conversation_and_queue(session):
    agent = session.answer("pid")
    cut, queued = session.prompt("count: 100000 20"), session.prompt("pid", queue=True)
    assert session.request("POST", "/restart").status == 202
    assert session.wait(cut)["outcome"] == "cancelled"
    assert session.wait(queued)["final_message"] != agent
    assert session.answer("recall").startswith("pid | ")
    assert not [event for event in session.events() if event["type"] == "session_fault"]


@pytest.mark.slow
def test_a_fork_has_the_same_files_and_conversation_and_then_goes_its_own_way(session):
    session.answer(MESSY_WORK)
    created = session.post("/fork", title="Another try", prompt="recall")
    fork = RemoteSession(session.daemon, created["session_id"])
    settled = fork.wait()
    assert settled["final_message"] == f"{MESSY_WORK} | recall"
    assert (settled["turn_number"], settled["session"]["title"]) == (2, "Another try")
    assert state_of(fork.directory) == state_of(session.directory)
    assert fork.texts()[:3] == session.texts()
    fork.answer("run: touch only-here")
    assert session.answer("recall") == f"{MESSY_WORK} | recall"
    assert not (session.directory / "only-here").exists()
    session.destroy()
    fork.suspend()
    fork.resume()
    assert (fork.directory / "only-here").exists()


@pytest.mark.slow
def test_a_fork_of_a_directory_in_place_gets_a_checkout_of_its_own(shared, project):
    parent = start_session(shared, project, create_managed_worktree=False, prompt="run: >made")
    fork = RemoteSession(shared, parent.post("/fork")["session_id"])
    assert fork.wait()["outcome"] == "finished"
    assert fork.directory != project
    assert (fork.directory / "made").exists()
