import json
import shutil
import zipfile

import pytest

from tests.support.daemon import wait_until
from tests.support.processes import processes_under
from tests.support.repositories import commit, git, write
from tests.support.sessions import MESSY_WORK, create_session, start_session, state_of, workspace_of


def archives(session):
    return list((session.daemon.data_dir / "sessions" / session.id).glob("*.zip"))


def daemon_commands(session):
    ended = (event["data"] for event in session.events() if event["type"] == "command_ended")
    return [
        (each["command_kind"], each["outcome"], each.get("reason"))
        for each in ended
        if each["owner"] == "daemon"
    ]


def test_work_and_conversation_come_back_after_a_restart_and_without_the_source(own, project):
    session = start_session(own, project, prompt=MESSY_WORK)
    directory, first = session.directory, session.prompt("say: one", command_id="one")
    session.wait(first)
    before, transcript = state_of(directory), session.items()
    session.suspend()
    assert session.get()["lifecycle"] == "suspended"
    assert not directory.exists()
    assert processes_under(own.data_dir / "checkouts") == []
    assert session.items() == transcript
    assert session.prompt("say: one", command_id="one") == first
    assert session.wait(first)["outcome"] == "finished"
    for method, path in [("GET", "/diff"), ("GET", "/files?path=c.txt"), ("POST", "/restart")]:
        assert session.request(method, path).status == 409
    assert session.request("POST", "/prompt", {"text": "hello"}).status == 409

    shutil.rmtree(project)
    own.kill()
    own.start()
    reply = session.request("POST", "/resume")
    assert (reply.status, reply.json["profile_id"]) == (202, "scripted")
    assert session.wait()["outcome"] == "finished"
    assert state_of(session.directory) == before
    assert session.items() == transcript
    assert session.prompt("say: one", command_id="one") == first
    assert session.answer("recall") == f"{MESSY_WORK} | say: one | recall"


@pytest.mark.slow
def test_unpublished_work_must_be_acknowledged(session):
    session.answer("run: echo x > new.txt")
    refused = session.request("POST", "/suspend")
    assert refused.status == 409
    assert "acknowledge_unpublished_work" in refused.json["error"]
    session.answer("run: rm new.txt")
    reply = session.request("POST", "/suspend", {"acknowledge_active_subagents": True})
    assert (reply.status, reply.json["stopped_subagents"]) == (202, 0)
    assert session.wait()["outcome"] == "stopped"


@pytest.mark.slow
@pytest.mark.parametrize(("queue", "outcome"), [("start", "finished"), ("discard", "cancelled")])
def test_suspend_stops_the_turn_and_keeps_the_queue(session, queue, outcome):
    running, queued = session.prompt("count: 100000 20"), session.prompt("say: next", queue=True)
    session.until_said("2 ")
    session.suspend()
    assert [session.wait(turn)["outcome"] for turn in (running, queued)] == ["stopped"] * 2
    session.resume(queue=queue)
    assert session.wait(queued)["outcome"] == outcome
    assert session.texts("user").count("count: 100000 20") == 1


@pytest.mark.slow
def test_repeated_requests_join_one_operation(session):
    session.answer("say: hi")
    for _ in range(2):
        session.post("/suspend", acknowledge_unpublished_work=True)
    session.wait()
    assert session.request("POST", "/resume").status == 202
    # The first may have finished already.
    assert session.request("POST", "/resume").status in (202, 409)
    session.wait()
    assert session.request("POST", "/resume").status == 409
    assert daemon_commands(session).count(("resume", "succeeded", None)) == 1


@pytest.mark.slow
def test_suspending_a_starting_session_cancels_its_launch_and_first_prompt(shared, project):
    session = create_session(shared, project, profile_id="stuck", prompt="say: never")
    session.until(progress="Starting the agent")
    session.post("/suspend")
    assert session.wait()["outcome"] == "stopped"
    assert daemon_commands(session) == [
        ("create", "cancelled", "requested_cancellation"),
        ("suspend", "succeeded", None),
    ]
    assert list(shared.data_dir.glob(f"*/{session.id}")) == []
    assert "no checkpoint" in session.request("POST", "/resume").json["error"]


def test_what_a_checkpoint_cannot_carry_makes_suspend_fail_and_keeps_everything(session, tmp_path):
    session.answer("say: one")
    earlier = session.post("/checkpoint")
    session.answer("run: git worktree add -q side && echo x > side/new")
    session.post("/suspend", acknowledge_unpublished_work=True)
    failed = session.wait()
    assert (failed["outcome"], failed["session"]["lifecycle"]) == ("error", "live")
    assert "side" in failed["message"]
    assert failed["session"]["checkpoint"] == earlier
    assert len(archives(session)) == 1
    assert daemon_commands(session)[-1] == ("suspend", "failed", "checkpoint_failed")
    assert session.answer("run: cat side/new") == "x\n"
    assert session.wait()["outcome"] == "finished"


@pytest.mark.slow
def test_a_resume_that_fails_leaves_the_session_suspended_with_its_queue(session):
    session.answer(MESSY_WORK)
    before = state_of(session.directory)
    session.prompt("count: 100000 20")
    queued = session.prompt("say: kept", queue=True)
    session.suspend()
    session.post("/resume", profile_id="broken", queue="discard")
    failed = session.wait()
    assert (failed["outcome"], failed["session"]["lifecycle"]) == ("stopped", "suspended")
    assert "127" in failed["message"]
    assert failed["session"]["profile_id"] == "scripted"
    session.resume()
    assert session.wait(queued)["final_message"] == "kept"
    assert state_of(session.directory) == before
    assert session.answer("recall").startswith(MESSY_WORK)


@pytest.mark.slow
def test_a_corrupt_archive_fails_the_resume_and_is_kept(session):
    session.answer(MESSY_WORK)
    session.suspend()
    [archive] = archives(session)
    sound = archive.read_bytes()
    archive.write_bytes(sound[:200] + bytes(2000) + sound[2200:])
    session.post("/resume")
    assert "damaged" in session.wait()["message"]
    archive.write_bytes(sound)
    session.resume()


@pytest.mark.slow
def test_another_kind_of_agent_gets_an_account_of_the_conversation(session):
    session.answer("say: the secret is marzipan")
    session.suspend()
    elsewhere = workspace_of(session.daemon, "elsewhere")
    settled = session.resume(profile_id="other-kind", workspace_id=elsewhere)
    assert (settled["session"]["harness_kind"], settled["session"]["workspace_id"]) == (
        "kimi",
        elsewhere,
    )
    recalled = session.answer("recall")
    assert "User: say: the secret is marzipan" in recalled
    assert "Agent: the secret is marzipan" in recalled
    assert session.texts("user")[-1] == "recall"


@pytest.mark.slow
def test_a_directory_used_in_place_is_resumed_as_it_now_is(shared, project):
    session = start_session(shared, project, create_managed_worktree=False, prompt="run: >made")
    session.suspend()
    write(project, {"made": "changed meanwhile"})
    session.resume()
    assert session.directory == project
    assert session.answer("run: cat made") == "changed meanwhile"


@pytest.mark.slow
def test_a_checkpoint_holds_the_transcript_replaces_the_last_and_trims_the_journal(session):
    session.answer("say: early words")
    session.post("/checkpoint")
    saved = session.post("/checkpoint")
    [archive] = archives(session)
    assert saved["bytes"] == archive.stat().st_size
    with zipfile.ZipFile(archive) as opened:
        name = json.loads(opened.read("manifest.json"))["transcript"]["name"]
        lines = opened.read(name).splitlines()
    assert [json.loads(line)["text"] for line in lines] == ["say: early words", "early words"]
    assert b"early words" not in (session.worker_directory / "journal").read_bytes()


def test_a_checkpoint_is_deferred_during_a_turn(session):
    session.prompt("hang")
    session.until_said("working")
    refused = session.request("POST", "/checkpoint")
    assert (refused.status, "still running" in refused.json["error"]) == (409, True)
    assert daemon_commands(session)[-1] == ("checkpoint", "rejected", "checkpoint_deferred")


@pytest.mark.slow
def test_a_finished_turn_is_checkpointed_and_an_idle_session_suspended_unasked(own, project):
    session = start_session(own, project, prompt="run: echo x > new.txt")
    wait_until(lambda: "checkpoint" in session.get(), "a checkpoint")
    own.configure("[sessions]\nsuspend_after_idle_seconds = 1")
    own.stop()
    own.start()
    session.until(lifecycle="suspended")
    own.configure("")
    session.resume()
    assert (session.directory / "new.txt").exists()


@pytest.mark.slow
def test_after_a_reboot_a_session_comes_back_and_its_cut_turn_reads_as_interrupted(own, project):
    session = start_session(own, project, prompt=MESSY_WORK)
    worker, before = session.worker, state_of(session.directory)
    turn = session.prompt("hang")
    session.until_said("working")
    own.kill()
    for process in [worker, *worker.children(recursive=True)]:
        process.kill()
    own.start()
    assert session.wait(turn)["outcome"] == "error"
    assert session.get()["last_turn_outcome"]["outcome"]["kind"] == "interrupted"
    assert session.answer("recall").startswith(MESSY_WORK)
    assert state_of(session.directory) == before


@pytest.mark.slow
def test_setup_runs_in_every_new_checkout_and_its_failure_is_an_error_only_at_launch(own, project):
    commit(project, {".gitignore": ".env\nbuilt\n"})
    write(project, {".env": "KEY=1\n"})
    own.configure(
        f'[projects.app]\ndirectory = "{project}"\ncopy = [".env"]\n'
        'setup = "echo building; test ! -e broken && cp .env built"'
    )
    session = start_session(own, project, prompt="run: cat built")
    assert session.texts("agent") == ["KEY=1\n"]
    assert "building" in session.texts("terminal")[0]
    session.suspend()
    session.resume()
    assert session.answer("run: cat built; touch broken") == "KEY=1\n"
    session.suspend()
    assert session.resume()["outcome"] == "finished"

    commit(project, {"broken": ""})
    failed = create_session(own, project, prompt="say: never")
    assert "setup failed" in failed.wait()["message"]
    assert "building" in failed.texts("terminal")[0]


@pytest.mark.slow
def test_destroy_removes_the_archive_and_history_that_nobody_else_needs(own, project):
    first, second = start_session(own, project), start_session(own, project, prompt="run: >made")
    for session in (first, second):
        session.suspend()
    first.destroy()
    git(project, "commit", "--amend", "--quiet", "--message", "Rewritten")
    second.resume()
    assert (second.directory / "made").exists()
    second.destroy()
    for kept in ("sessions", "projects", "checkouts", "workers", "spool"):
        assert list((own.data_dir / kept).iterdir()) == []
