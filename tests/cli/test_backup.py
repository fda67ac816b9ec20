import json
import zipfile
from contextlib import closing
from types import SimpleNamespace

import pytest

from mjolnir.cli.display.output import Failure
from mjolnir.cli.files.backups import read_manifest, restore_into
from mjolnir.locations import Locations
from mjolnir.model.backup import PARTS
from tests.support.crashing_daemon import THOROUGH
from tests.support.daemon import Daemon
from tests.support.repositories import make_repository
from tests.support.sessions import (
    MESSY_WORK,
    RemoteSession,
    create_session,
    scripted_profile,
    start_session,
    state_of,
)

SECRET = "sk-kept-out-of-every-archive"
BROKEN = scripted_profile("broken", "exit-on=initialize")
CONFIG = scripted_profile("scripted", SOME_API_KEY=SECRET) + BROKEN


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """A backup of a live daemon, with a session idle, one destroyed and one in its first turn."""
    root = tmp_path_factory.mktemp("backup")
    project, file = make_repository(root / "project"), root / "backup.zip"
    with Daemon(root / "desk", CONFIG) as original:
        idle, destroyed = start_session(original, project), start_session(original, project)
        destroyed.answer("say: a zebra crossed")
        destroyed.destroy()
        busy = start_session(original, project)
        idle.answer(MESSY_WORK)
        turn = busy.prompt(f"until: {root / 'go'}")
        queued = busy.prompt("run: echo once >> ran.txt", queue=True)
        busy.until_said("waiting")
        unborn = create_session(original, project, profile_id="broken", prompt="say: first")
        unborn.wait()
        link = original.call("POST", "/sign-in/tickets")["path"]
        with closing(original.connect()) as browser:
            browser.request("GET", link, headers={"User-Agent": "a-signed-in-browser"})
            assert browser.getresponse().status == 303
        saved = original.mj("backup", "--out", file)
        (root / "go").touch()
        yield SimpleNamespace(**locals())
        assert "Traceback" not in original.log


@pytest.fixture
def locations(tmp_path):
    return Locations.find({"HOME": str(tmp_path)})


def rewritten(story, path, changes):
    with zipfile.ZipFile(story.file) as old, zipfile.ZipFile(path, "w") as new:
        for name, data in ({name: old.read(name) for name in old.namelist()} | changes).items():
            new.writestr(name, data)
    return str(path)


@pytest.mark.slow
def test_a_backup_disturbs_no_turn_and_says_what_it_lacks(story):
    assert (story.saved.returncode, story.saved.stdout) == (0, f"{story.file}\n")
    lack = f"{story.busy.id[:8]} is without all its files: turn {story.turn} is still running"
    assert story.saved.stderr.splitlines()[1:] == [lack]
    assert story.busy.wait(story.turn)["final_message"] == "waiting done"
    assert story.busy.wait(story.queued)["outcome"] == "finished"
    # A repository stays, in which the live sessions are merged with each other.
    scratch = (story.original.data_dir / "spool").iterdir()
    assert [each for each in scratch if not (each / "HEAD").exists()] == []


def test_no_secret_is_in_it(story):
    cookie_key = (story.original.data_dir / "phone-cookie-key").read_text()
    with zipfile.ZipFile(story.file) as archive:
        contents = [archive.read(name) for name in archive.namelist()]
        with zipfile.ZipFile(archive.open(max(archive.namelist()))) as checkpoint:
            contents += map(checkpoint.read, checkpoint.namelist())
    for secret in (SECRET, story.original.token, cookie_key, "a-signed-in-browser"):
        assert not any(secret.encode() in each for each in contents)
    assert story.file.stat().st_mode & 0o777 == 0o600


@pytest.mark.slow
def test_a_restored_session_has_its_work_and_keeps_off_the_originals(story, tmp_path):
    work = state_of(story.idle.directory)
    story.project.rename(story.root / "gone")
    with closing(Daemon(tmp_path, CONFIG)) as laptop:
        # Where its original would be, on a host that both daemons use.
        original = laptop.data_dir / "checkouts" / story.idle.id / "newer.txt"
        original.parent.mkdir(parents=True)
        original.write_text("work since the backup")
        assert laptop.mj("restore", story.file).stdout.startswith("Restored 3 sessions")
        laptop.start()
        idle, busy = (RemoteSession(laptop, each.id) for each in (story.idle, story.busy))
        assert (idle.get()["lifecycle"], busy.get()["lifecycle"]) == ("suspended", "failed")
        for turn in (story.turn, story.queued):
            assert busy.wait(turn)["outcome"] == "error"
        for each, text in ((story.busy, "run: echo once >> ran.txt"), (story.unborn, "say: first")):
            assert laptop.mj("unsent", "-s", each.id, "1").stdout == text
        assert "waiting " in busy.texts("agent")
        assert "zebra" in laptop.mj("search", "zebra").stdout
        idle.resume()
        assert state_of(idle.directory) == work
        assert MESSY_WORK in idle.answer("recall")
        assert "a daemon runs in" in laptop.mj("restore", story.file).stderr
        idle.destroy()
        busy.destroy()
        assert original.read_text() == "work since the backup"
        assert "Traceback" not in laptop.log
    (story.root / "gone").rename(story.project)
    assert story.idle.answer("say: untouched") == "untouched"


@pytest.mark.skipif(not THOROUGH, reason="needs MJ_TEST_THOROUGH")
def test_a_prompt_that_was_queued_is_not_run_by_the_copy_too(story, tmp_path):
    session, file = story.idle, tmp_path / "backup.zip"
    session.post("/checkpoint")
    session.prompt(f"until: {tmp_path / 'go'}")
    queued = session.prompt(f"run: echo once >> {tmp_path / 'ran'}", queue=True)
    session.until_said("waiting")
    assert "the work since its last checkpoint" in story.original.mj("backup", "--out", file).stderr
    (tmp_path / "go").touch()
    assert session.wait(queued)["outcome"] == "finished"
    with closing(Daemon(tmp_path / "laptop", CONFIG)) as laptop:
        restore_into(laptop.locations, file)
        copy = RemoteSession(laptop.start(), session.id)
        copy.resume()
        assert copy.answer("say: next") == "next"
        assert any("Restored from a backup" in text for text in copy.texts("system"))
        copy.destroy()
    assert (tmp_path / "ran").read_text() == "once\n"


def test_work_that_could_not_be_saved_fails_the_command_and_keeps_the_rest(story, tmp_path):
    story.busy.wait(story.queued)
    (obstacle := story.busy.directory / ".GIT").write_text("a name that no checkpoint carries")
    saved = story.original.mj("backup", "--out", tmp_path / "backup.zip")
    obstacle.unlink()
    assert (saved.returncode, ".GIT" in saved.stderr) == (1, True)
    [shortfall] = read_manifest(str(tmp_path / "backup.zip")).shortfalls
    assert (shortfall.session_id, shortfall.is_failure) == (story.busy.id, True)


def test_a_store_is_never_replaced_and_only_known_parts_are_unpacked(story, locations, tmp_path):
    file = rewritten(story, tmp_path / "odd.zip", {"../outside": "", "api-token": "known"})
    restore_into(locations, file)
    unpacked = {path.name for path in (tmp_path / ".local/share").glob("mjolnir/*")}
    assert unpacked == {"daemon.lock", *PARTS}
    with pytest.raises(Failure, match="already holds"):
        restore_into(locations, file)


def test_a_damaged_foreign_or_newer_file_is_refused(story, tmp_path):
    whole, path = story.file.read_bytes(), tmp_path / "bad.zip"
    middle = whole.index(b"mjolnir.sqlite3") + 500
    for damaged in (whole[:-100], whole[:middle] + b"oops" + whole[middle + 4 :], b""):
        path.write_bytes(damaged)
        with pytest.raises(Failure, match="damaged"):
            read_manifest(str(path))
    for manifest, reason in [
        ({"format": "mjolnir-backup", "version": 2}, "newer Mjolnir"),
        ({"format": "mjolnir-backup", "version": 1}, "not a backup"),
        ({"format": "mjolnir-checkpoint", "version": 1}, "not a backup"),
        ([], "not a backup"),
    ]:
        with pytest.raises(Failure, match=reason):
            read_manifest(rewritten(story, path, {"manifest.json": json.dumps(manifest)}))
