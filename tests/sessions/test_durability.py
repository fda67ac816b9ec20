"""Real processes, killed."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from tests.support.daemon import is_running, wait_until
from tests.support.processes import processes_under
from tests.support.sessions import create_session, start_session


def test_a_turn_and_the_queue_outlive_the_daemon(own, project):
    session = start_session(own, project)
    agent = session.answer("pid")
    counting, queued = session.prompt("count: 100 30"), session.prompt("pid", queue=True)
    session.until_said("10 ")
    own.kill()
    own.start()
    first, second = session.wait(counting), session.wait(queued)
    assert (first["outcome"], second["outcome"]) == ("finished", "finished")
    assert first["final_message"].split() == [str(number) for number in range(1, 101)]
    assert second["final_message"] == agent


@pytest.mark.slow
def test_what_ended_while_the_daemon_was_away_is_reported_as_it_was(own, project, tmp_path):
    session = start_session(own, project)
    session.prompt(f"until: {tmp_path / 'go'}")
    session.prompt(f"run: touch {tmp_path / 'reached'}")
    failing = session.prompt("stop: max_tokens")
    own.stop()
    (tmp_path / "go").touch()
    wait_until((tmp_path / "reached").exists)
    own.start()
    settled = session.wait()
    assert (settled["outcome"], settled["turn_id"], settled["turn_number"]) == ("error", failing, 3)


def test_a_first_prompt_is_sent_once_whenever_the_daemon_dies(own, project):
    session = create_session(own, project, prompt="run: echo ran >> log")
    own.kill()
    own.start()
    assert session.wait()["outcome"] == "finished"
    assert (session.directory / "log").read_text() == "ran\n"


@pytest.mark.slow
def test_a_question_outlives_the_daemon(own, project):
    session = start_session(own, project)
    turn = session.prompt("ask")
    [request] = session.wait(turn, return_on_input=True)["pending_elicitations"]
    own.kill()
    own.start()
    session.post(f"/elicitations/{request['id']}", action="accept", content={"name": "again"})
    assert session.wait(turn)["final_message"] == "hello again"


@pytest.mark.slow
def test_a_daemon_that_stops_tells_its_waiters(own, project):
    session = start_session(own, project)
    turn = session.prompt("hang")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(session.request, "POST", "/wait", {"turn_id": turn})
        wait_until(lambda: own.call("GET", "/daemon")["clients"] == 2)
        own.stop()
    assert waiting.result().status == 503


@pytest.mark.parametrize(
    "damage", [pytest.param("none", marks=pytest.mark.slow), "torn", "deleted"]
)
def test_a_dead_workers_turn_fails_and_is_never_run_again(own, project, damage):
    session = start_session(own, project, prompt="say: earlier")
    worker, directory = session.worker, session.directory
    cut = session.prompt("run: echo ran >> log; sleep 600")
    wait_until((directory / "log").exists)
    queued = session.prompt("say: queued", command_id="queued", queue=True)
    own.stop()
    worker.kill()
    journal = session.worker_directory / "journal"
    if damage == "torn":
        journal.write_bytes(journal.read_bytes()[:-40])
    elif damage == "deleted":
        journal.unlink()
    own.start()

    ended = session.wait(cut)
    assert ended["outcome"] == "error"
    assert session.wait(queued)["final_message"] == "queued"
    assert session.prompt("say: queued", command_id="queued", queue=True) == queued
    assert session.answer("recall").startswith("say: earlier")
    assert (directory / "log").read_text() == "ran\n"
    assert not any(each.name() == "sleep" for each in processes_under(directory))
    turns = [e["data"]["turn"] for e in session.events() if e["type"] == "turn_ended"]
    [outcome] = [turn["outcome"] for turn in turns if turn["accepted_ordinal"] == cut]
    assert (outcome["kind"], outcome["reason"]) == ("interrupted", "worker_restarted")


def test_a_worker_that_dies_under_a_running_daemon_is_started_again(session):
    worker = session.worker
    turn = session.prompt("hang")
    session.until_said("working")
    worker.kill()
    ended = session.wait(turn)
    assert (ended["outcome"], "its process had gone" in ended["message"]) == ("error", True)
    assert session.worker.pid != worker.pid
    faults = [e["data"]["reason"] for e in session.events() if e["type"] == "session_fault"]
    assert faults == ["worker_restarted"]


@pytest.mark.slow
def test_a_worker_that_cannot_be_started_shows_in_the_relay_and_not_in_the_outcome(own, project):
    own.configure('[profiles.gone]\nkind = "shell"')
    session = start_session(own, project, profile_id="gone")
    agent = psutil.Process(int(session.answer("echo $PPID")))
    own.configure("")
    agent.parent().kill()
    wait_until(lambda: session.wait(timeout_secs=1)["relay"]["state"] == "unreachable")
    late = session.wait(timeout_secs=1)
    assert late["outcome"] == "timeout"
    assert "'gone'" in late["relay"]["detail"]
    assert late["next"]["state"] == "unknown"
    own.configure('[profiles.gone]\nkind = "shell"')
    assert session.answer("echo back") == "back\n"


def test_an_agent_that_comes_back_without_its_conversation_is_briefed_before_the_queue(session):
    session.answer("say: marzipan")
    [agent] = session.worker.children()
    session.prompt("hang")
    queued = session.prompt("recall", queue=True)
    session.until_said("working")
    for file in (session.worker_directory / "home").iterdir():
        file.unlink()
    agent.kill()
    assert "Agent: marzipan" in session.wait(queued)["final_message"]


@pytest.mark.slow
def test_destroy_leaves_no_process_file_or_row(shared, project):
    session = start_session(shared, project, profile_id="stubborn")
    script = "sleep 600 >/dev/null 2>&1 & echo $!; setsid sleep 600 >/dev/null 2>&1 & echo $!"
    pids = [session.worker.pid, *map(int, session.answer(f"run: {script}").split())]
    pids.append(int(session.answer("pid")))
    assert session.request("POST", "/destroy").status == 202
    session.destroy()
    assert [pid for pid in pids if is_running(pid)] == []
    assert list(shared.data_dir.glob(f"*/{session.id}*")) == []
    with closing(sqlite3.connect(shared.locations.database)) as db:
        tables = {line.split('"')[1] for line in db.iterdump() if session.id in line}
    # What it cost, when it worked and what was said are meant to outlive it.
    history = ("ledger_", "observed_sessions", "state_stretches", "autonomy_spans", "wiki_")
    # Which state was last announced, without any words, expires by itself.
    tables.discard("marks")
    assert {name for name in tables if not name.startswith(history)} == set()


def test_a_secret_reaches_the_agent_and_no_file(own, project):
    (own.config_dir / "secrets.toml").write_text('key = "hunter2-hunter2"')
    own.configure('[profiles.s]\nkind = "shell"\nenvironment = { KEY = { from_secret = "key" } }')
    session = start_session(own, project, profile_id="s")
    assert session.answer("printf %s $KEY | wc -c").strip() == "15"
    for process in processes_under(own.data_dir):
        assert "hunter2" not in " ".join(process.cmdline())
    files = [file for file in own.data_dir.rglob("*") if file.is_file()]
    assert [file for file in files if b"hunter2" in file.read_bytes()] == []
    assert "hunter2" not in own.log
