"""The bounds of a turn history."""

import os

import pytest

from mjolnir.protocol.frames import WireError
from mjolnir.protocol.history import PRIVATE_HOME
from mjolnir.system import worker_directory
from mjolnir.worker.checkout.history import fingerprint, limits, recording, store
from tests.support.repositories import git, write


@pytest.fixture
def history(tmp_path, project):
    repository = {"path": str(project), "destination": "", "primary": True, "submodules": {}}
    return store.HistoryStore(
        str(tmp_path / "history"), {"managed": False, "repositories": [repository]}
    )


def take(history, with_home=False):
    request = {"directory": history.directory, "checkout": history.checkout, "unchanged": {}}
    return recording.record({**request, "with_home": with_home, "since": None}, {})["files"]


def test_old_snapshots_give_up_their_room(history, project, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "KEPT_BYTES", 400_000)
    taken = []
    for _ in range(12):
        (project / "data").write_bytes(content := os.urandom(100_000))
        taken.append(take(history))
    sizes = (path.stat().st_size for path in (tmp_path / "history").rglob("*") if path.is_file())
    assert sum(sizes) < 520_000
    with pytest.raises(WireError, match="no longer kept"):
        history.require(taken[0])
    history.require(*taken[-3:])
    assert history.shadow("").reader.run("show", f"{taken[-1]['']['tree']}:data") == content


def test_too_many_new_files_are_refused_until_they_are_ignored(history, project, monkeypatch):
    monkeypatch.setattr(limits, "MOST_NEW_FILES", 5)
    write(project, {f"made/{number}": "" for number in range(6)})
    with pytest.raises(WireError, match="may lack a directory"):
        take(history)
    write(project, {".gitignore": "made\n"})
    tree = take(history)[""]["tree"]
    assert "made" not in history.shadow("").reader.lines("ls-tree", "--name-only", tree)


def test_a_private_home_has_the_tree_that_git_would_write(history, tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprint, "_TICK_NS", 0)
    home, reference = tmp_path / worker_directory.HOME, f"--git-dir={tmp_path / 'reference'}"
    # As "a" is a directory, Git sorts it between the other two.
    write(home, {"a/b/c": "1", "a.b": "2", "a0": "", "é \n": "3", "run": "4", "clone/.git/x": ""})
    (home / "run").chmod(0o700)
    (home / "link").symlink_to("/absent")
    (home / "empty").mkdir()
    os.mkfifo(home / "pipe")
    git(tmp_path, reference, "init", "--bare")
    for change in ({}, {"a/b/c": "longer", "new": ""}):
        write(home, change)
        taken = take(history, with_home=True)[PRIVATE_HOME]
        git(home, reference, "--work-tree=.", "add", "--all", "--", ".", ":!clone")
        assert (taken["tree"], taken["skipped"]) == (git(home, reference, "write-tree"), ["clone/"])
    history.shadow(PRIVATE_HOME).git.run("fsck", "--strict", taken["tree"])
