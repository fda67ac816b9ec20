"""The bounds of a turn history."""

import os

import pytest

from mjolnir.protocol.frames import WireError
from mjolnir.worker.checkout.history import recording, store
from tests.support.repositories import write


@pytest.fixture
def history(tmp_path, project):
    repository = {"path": str(project), "destination": "", "primary": True, "submodules": {}}
    return store.HistoryStore(
        str(tmp_path / "history"), {"managed": False, "repositories": [repository]}
    )


def take(history):
    request = {"directory": history.directory, "checkout": history.checkout}
    return recording.record({**request, "with_home": False, "since": None}, {})["files"]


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
    monkeypatch.setattr(recording, "MOST_NEW_FILES", 5)
    write(project, {f"made/{number}": "" for number in range(6)})
    with pytest.raises(WireError, match="may lack a directory"):
        take(history)
    write(project, {".gitignore": "made\n"})
    tree = take(history)[""]["tree"]
    assert "made" not in history.shadow("").reader.lines("ls-tree", "--name-only", tree)
