"""A fault stays with its session or its loop, is shown, and nothing grows without bound."""

import gc
import sqlite3
from contextlib import closing

import pytest
from twisted.internet.task import Clock
from twisted.logger import globalLogPublisher

from mjolnir.concurrency import Signal, Tasks
from mjolnir.daemon.problems import PartFailures
from mjolnir.model.session import Phase
from tests.support.memory import result_of
from tests.support.sessions import start_session


def test_a_loop_that_fails_is_restarted_ever_more_slowly_and_is_listed():
    clock, tasks, starts = Clock(), Tasks(), []
    failures = PartFailures(clock, globalLogPublisher)

    async def loop():
        starts.append(clock.seconds())
        if len(starts) < 9:
            raise KeyError("secret")
        await Signal().wait()

    failures.startService()
    try:
        tasks.start_loop("the sweep", clock, loop)
        clock.pump([1] * 200)
    finally:
        failures.stopService()
    assert starts == [0, 1, 3, 7, 15, 31, 63, 123, 183]
    [problem] = failures.describe()
    assert problem.startswith("the sweep has failed 8 times (KeyError)")
    clock.advance(600)
    assert failures.describe() == []
    result_of(tasks.stop())
    assert not clock.getDelayedCalls()


@pytest.mark.parametrize(
    "spoil",
    [
        "INSERT INTO conversations VALUES (?, '{\"state\": 3}')",
        "UPDATE sessions SET project = '[' WHERE id = ?",
        "UPDATE sessions SET phase = 'dozing' WHERE id = ?",
    ],
)
def test_a_row_that_cannot_be_read_fails_one_session(memory, spoil):
    bad, good = (memory.add_session(session_id=each * 32).id for each in "ab")
    memory.write(lambda db: db.execute(spoil, (bad,)))
    registry = type(memory.registry)(memory.clock, memory.database, memory.feed)
    listed = result_of(registry.snapshots())
    assert [(each.record.id, each.lifecycle) for each in listed] == [
        (bad, "failed"),
        (good, "live"),
    ]
    assert "cannot be read" in registry.loaded(bad).snapshot.fault


def test_sessions_at_rest_leave_memory_and_one_that_is_held_stays_the_only_one(memory):
    live = memory.add_session(session_id="f" * 32).id
    held = memory.add_session(session_id="e" * 32, phase=Phase.SUSPENDED)
    memory.database.write = memory.database.write_replayable
    for number in range(300):
        memory.add_session(session_id=f"{number:032x}", phase=Phase.SUSPENDED).report(None)
    gc.collect()
    assert len(memory.registry.in_memory()) < 265
    assert len(memory.feed.sessions_changed_after(0)) == 256
    assert memory.feed.dropped_version == 44
    assert memory.registry.loaded(live) is not None
    assert result_of(memory.registry.find(held.id)) is held
    assert result_of(memory.registry.find("0" * 32)).record.phase is Phase.SUSPENDED


@pytest.mark.slow
def test_a_daemon_serves_the_rest_and_names_the_session_that_it_cannot_read(own, project):
    bad, good = (
        start_session(own, project, prompt="run: echo x > kept"),
        start_session(own, project),
    )
    directory = bad.directory
    own.stop()
    with closing(sqlite3.connect(own.locations.database)) as db, db:
        db.execute("UPDATE conversations SET conversation = '{' WHERE session_id = ?", (bad.id,))
    own.start()
    assert good.answer("say: here") == "here"
    assert [each["lifecycle"] for each in own.call("GET", "/sessions")["sessions"]] == [
        "failed",
        "live",
    ]
    status, doctor = own.mj("daemon", "status"), own.mj("doctor")
    assert f"Problem with {bad.id[:8]}: its record in the store cannot be read" in status.stderr
    assert (doctor.returncode, f"Its files are in {directory}" in doctor.stdout) == (1, True)
    assert "kept" in own.mj("diff", "-s", bad.id).stdout
    assert bad.request("POST", "/suspend", {}).status == 409
    bad.destroy()
    assert not directory.exists()
    assert own.call("GET", "/daemon")["problems"] == []
