"""The data directory's disk fills up, or an archive proves unsound."""

import re
import resource
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import psutil
import pytest

from tests.support.daemon import Daemon, wait_until
from tests.support.leftovers import assert_tidy
from tests.support.repositories import make_repository
from tests.support.sessions import MESSY_WORK, start_session, state_of
from tests.support.small_disk import with_small_disk

# The system's words, and SQLite's.
FULL = re.compile("No space left on device|disk is full")
ACKNOWLEDGED = {"acknowledge_unpublished_work": True}
MEGABYTE = 2**20

needs_limits = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs prlimit")


@contextmanager
def session_with_new_work(disk, tmp_path):
    """It has a checkpoint, and 6 MB of work that came after it."""
    with Daemon(tmp_path / "own", data_dir=disk.path / "data") as daemon:
        session = start_session(daemon, make_repository(tmp_path / "project"), prompt=MESSY_WORK)
        session.post("/checkpoint")
        session.answer(f"run: head -c {6 * MEGABYTE} /dev/urandom > large")
        before = state_of(session.directory)
        yield session
        assert session.answer("recall").startswith(MESSY_WORK)
        assert state_of(session.directory) == before
        assert_tidy(daemon)
        assert "Traceback" not in daemon.log, daemon.log


def archives(session):
    directory = session.daemon.data_dir / "sessions" / session.id
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def use_up_the_stores_slack(daemon):
    """SQLite reuses its write-ahead log, so a disk can be full for long before the store is."""
    with closing(sqlite3.connect(daemon.locations.database)) as db:
        wait_until(lambda: db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0)


def until_it_says_why(session):
    wait_until(lambda: FULL.search(str(session.wait(timeout_secs=1))), "the cause to be named")


@pytest.mark.slow
@with_small_disk
def test_an_operation_without_room_fails_says_why_and_keeps_everything(disk, tmp_path):
    with session_with_new_work(disk, tmp_path) as session:
        earlier = archives(session)
        with disk.full(but=4 * MEGABYTE):
            assert FULL.search(session.request("POST", "/checkpoint").json["error"])
            session.post("/suspend", **ACKNOWLEDGED)
            failed = session.wait()
        assert (failed["outcome"], failed["session"]["lifecycle"]) == ("error", "live")
        assert FULL.search(failed["message"])
        assert archives(session) == earlier

        session.suspend()
        saved = archives(session)
        with disk.full(but=4 * MEGABYTE):
            session.post("/resume")
            failed = session.wait()
            assert_tidy(session.daemon)
        assert failed["session"]["lifecycle"] == "suspended"
        assert FULL.search(failed["message"])
        assert archives(session) == saved
        session.resume()


@pytest.mark.slow
@with_small_disk
def test_what_is_under_way_when_the_store_fills_goes_on_once_there_is_room(disk, tmp_path):
    with session_with_new_work(disk, tmp_path) as session:
        daemon = session.daemon
        streaming, queued = session.prompt("count: 300 5"), session.prompt("say: next", queue=True)
        session.until_said("2 ")
        use_up_the_stores_slack(daemon)
        with disk.full():
            until_it_says_why(session)
        assert session.wait(streaming)["final_message"].split() == [*map(str, range(1, 301))]
        assert session.wait(queued)["final_message"] == "next"

        earlier = archives(session)
        use_up_the_stores_slack(daemon)
        with disk.full():
            for path in ("/checkpoint", "/restart"):
                assert FULL.search(session.request("POST", path, {}).json["error"])
        assert archives(session) == earlier

        # There is room to accept each operation, and to take only its first few steps.
        for path, body in [("/suspend", ACKNOWLEDGED), ("/resume", {})]:
            if path == "/resume":
                session.suspend()
            use_up_the_stores_slack(daemon)
            with disk.full(but=96 * 1024):
                session.post(path, **body)
                until_it_says_why(session)
            assert session.wait()["session"]["lifecycle"] in ("live", "suspended")
        if session.get()["lifecycle"] == "suspended":
            session.resume()


@pytest.mark.slow
@with_small_disk
@pytest.mark.slow
def test_what_frees_space_works_on_a_full_disk_and_the_cause_is_named(disk, tmp_path):
    with Daemon(tmp_path / "own", data_dir=disk.path / "data") as daemon:
        project = make_repository(tmp_path / "project")
        kept, doomed = (start_session(daemon, project, prompt=MESSY_WORK) for _ in range(2))
        before = state_of(kept.directory)
        daemon.stop()
        with disk.full():
            doctor = daemon.mj("doctor")
            assert (doctor.returncode, bool(FULL.search(doctor.stdout))) == (1, True)
            assert daemon.mj("daemon", "start").returncode == 0
            assert "Problem: the disk is" in daemon.mj("daemon", "status").stderr
            daemon.wait_ready()
            with disk.full():
                suspended = daemon.mj("suspend", "-s", kept.id, "--acknowledge-unpublished-work")
                assert suspended.returncode == 0, suspended.stderr
                with disk.full():
                    destroyed = daemon.mj("destroy", "-s", doomed.id)
                    assert destroyed.returncode == 0, destroyed.stderr
        kept.resume()
        assert state_of(kept.directory) == before
        daemon.stop()
        assert "Traceback" not in daemon.log, daemon.log
        (daemon.data_dir / "reserve").unlink()
        with disk.full():
            refused = daemon.mj("daemon", "start")
        assert FULL.search(refused.stderr)
        assert "Traceback" not in refused.stderr


@pytest.mark.slow
@with_small_disk
@pytest.mark.slow
def test_a_restart_whose_new_worker_has_no_room_waits_to_be_undone(disk, tmp_path):
    with Daemon(tmp_path / "own") as daemon:
        # Only the workers' files are on the small disk, so the store can record every step.
        (daemon.data_dir / "workers").symlink_to(disk.path)
        session = start_session(daemon, make_repository(tmp_path / "project"), prompt="say: first")
        with disk.full():
            session.post("/restart")
            wait_until(lambda: "Waiting for room" in session.get().get("progress", ""))
        failed = session.wait()
        assert (failed["outcome"], failed["session"]["lifecycle"]) == ("error", "live")
        assert FULL.search(failed["message"])
        assert session.answer("recall").startswith("say: first")


@pytest.mark.slow
@with_small_disk
def test_a_rewind_that_has_no_room_waits_to_be_undone(disk, tmp_path):
    with Daemon(tmp_path / "own") as daemon, ThreadPoolExecutor() as pool:
        (daemon.data_dir / "checkouts").symlink_to(disk.path)
        session = start_session(daemon, make_repository(tmp_path / "project"), prompt=MESSY_WORK)
        turn = session.prompt("run: git commit -qam bad && rm untracked.bin")
        session.wait(turn)
        before = state_of(session.directory)
        with disk.full():
            rewinding = pool.submit(session.request, "POST", "/rewind", {"before_turn_id": turn})
            wait_until(lambda: "Waiting for room" in session.get().get("progress", ""))
        assert FULL.search(rewinding.result().json["error"])
        assert (session.get()["lifecycle"], state_of(session.directory)) == ("live", before)


@contextmanager
def journal_without_room(worker):
    """A limit on file size fails the very next append, for which a full disk may have room."""
    soft, hard = worker.rlimit(resource.RLIMIT_FSIZE)
    worker.rlimit(resource.RLIMIT_FSIZE, (1, hard))
    yield
    with suppress(psutil.NoSuchProcess):
        worker.rlimit(resource.RLIMIT_FSIZE, (soft, hard))


@needs_limits
@pytest.mark.slow
def test_a_barrier_that_the_journal_has_no_room_to_release_is_lowered(session, project, tmp_path):
    worker, reached, go = session.worker, tmp_path / "reached", tmp_path / "go"
    hook = project / ".git/hooks/post-receive"
    hook.write_text(f"#!/bin/sh\ntouch {reached}\nuntil [ -e {go} ]; do sleep 0.02; done\n")
    hook.chmod(0o755)
    with ThreadPoolExecutor() as pool:
        pushing = pool.submit(session.post, "/export", kind="branch", branch="out")
        wait_until(reached.exists)
        with journal_without_room(worker):
            go.touch()
            assert pushing.result()["branch"] == "out"
    assert session.answer("say: open") == "open"


@pytest.mark.slow
@needs_limits
@pytest.mark.parametrize("then", ["room", "destroy"])
def test_a_suspend_that_the_journal_has_no_room_for_waits_to_be_undone(session, then):
    with journal_without_room(session.worker):
        session.post("/suspend", **ACKNOWLEDGED)
        wait_until(lambda: "journal cannot be written" in session.get().get("progress", ""))
        if then == "destroy":
            session.destroy()
    if then == "room":
        failed = session.wait()
        assert (failed["outcome"], failed["session"]["lifecycle"]) == ("error", "live")
        assert session.answer("say: open") == "open"


@pytest.mark.slow
def test_a_fork_that_cannot_be_stored_leaves_no_archive_behind(own, project):
    session = start_session(own, project)
    with closing(sqlite3.connect(own.locations.database)) as db:
        db.execute(
            "CREATE TRIGGER refuse BEFORE INSERT ON sessions BEGIN SELECT * FROM absent; END"
        )
    assert "the store" in session.request("POST", "/fork", {}).json["error"]
    assert_tidy(own)


@pytest.mark.slow
def test_an_archive_that_fails_verification_replaces_nothing(own, project):
    session = start_session(own, project, prompt=MESSY_WORK)
    session.post("/checkpoint")
    earlier, before = archives(session), state_of(session.directory)
    packs = list(own.data_dir.glob("projects/*/history/*/objects/pack/*.pack"))
    for pack in packs:
        pack.chmod(0o600)
        pack.write_bytes(pack.read_bytes()[:12].ljust(pack.stat().st_size, b"\0"))
    session.post("/suspend", **ACKNOWLEDGED)
    failed = session.wait()
    assert (failed["outcome"], failed["session"]["lifecycle"]) == ("error", "live"), failed
    assert archives(session) == earlier
    assert state_of(session.directory) == before
    assert_tidy(own)
    session.suspend()
    session.resume()
    assert state_of(session.directory) == before
