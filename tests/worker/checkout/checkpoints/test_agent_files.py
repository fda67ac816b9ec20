import os

import pytest

from mjolnir.protocol.frames import WireError
from tests.support.repositories import contents, write

PATTERNS = ["projects/*/abc.jsonl", "projects/*/abc/**"]


@pytest.fixture
def saved(keeper, machine):
    """Restores a checkpointed conversation into a home."""
    home = machine.home / "agent"
    write(home, {"projects/p/abc.jsonl": "1\n2\n", "projects/p/abc/sub/.x": "x", "login": "secret"})
    os.utime(home / "projects/p/abc.jsonl", (1000, 1000))
    checkout = machine.prepare(in_place=machine.home)
    keeper.checkpoint(checkout, native={"root": str(home), "files": PATTERNS})

    def restore(root, files=PATTERNS, **request):
        native = {"root": str(root), "files": files}
        result = keeper.restore(checkout, native=native, native_only=True, **request)
        assert result["checkout"] == checkout
        return result["notices"]

    return restore


def test_only_the_conversation_is_carried_and_other_files_are_left_alone(saved, tmp_path):
    home = tmp_path / "home"
    write(home, {"projects/p/other.jsonl": "other"})
    saved(home, keep_native=False)
    assert list(contents(home)) == ["projects/p/other.jsonl"]
    saved(home, files=["**"])
    names = {"abc.jsonl", "abc/sub/.x", "other.jsonl"}
    assert contents(home).keys() == {f"projects/p/{name}" for name in names}


@pytest.mark.parametrize(
    ("there", "modified", "expected"),
    [
        ("1\n2\n3\n", 2000, "1\n2\n3\n"),
        ("1\n2\n3\n", 500, "1\n2\n3\n"),
        ("1\n", 2000, "1\n2\n"),
        ("other\n", 2000, "other\n"),
        ("other\n", 500, "1\n2\n"),
    ],
)
def test_the_later_conversation_wins(saved, tmp_path, there, modified, expected):
    path = tmp_path / "home/projects/p/abc.jsonl"
    write(path.parent, {path.name: there})
    os.utime(path, (modified, modified))
    saved(tmp_path / "home")
    assert path.read_text() == expected


def test_a_file_that_the_patterns_do_not_select_is_left_out(saved, tmp_path):
    assert "abc/sub/.x" in saved(tmp_path / "home", files=PATTERNS[:1])[0]
    assert list(contents(tmp_path / "home")) == ["projects/p/abc.jsonl"]


def test_nothing_is_written_through_a_link_that_leaves_the_home(saved, tmp_path):
    for name in ("home", "outside"):
        (tmp_path / name).mkdir()
    (tmp_path / "home/projects").symlink_to(tmp_path / "outside")
    with pytest.raises(WireError, match="through a link"):
        saved(tmp_path / "home")
    assert os.listdir(tmp_path / "outside") == []
