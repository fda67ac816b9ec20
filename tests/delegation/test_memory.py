import json
from pathlib import Path

import pytest

from mjolnir.delegation.memory.documents import Documents, document_name
from mjolnir.model.errors import Conflict, Invalid
from tests.support.delegation import call, hears, spawn, start_parent, steps
from tests.support.repositories import Machine, make_repository
from tests.support.sessions import start_session


def write(text, path="MEMORY.md"):
    return call("write_memory", path=path, text=text)


def edit(old, new):
    return call("edit_memory", path="MEMORY.md", old=old, new=new)


READ = call("read_memory", path="/MEMORY.md")
DELETE = call("delete_memory", path="MEMORY.md")


@pytest.mark.slow
def test_two_sessions_edit_one_memory_and_a_losing_edit_is_kept(daemon, project):
    one, two = start_session(daemon, project), start_session(daemon, project)
    assert one.answer(write("top\n\nmiddle\n\nend")) == "Saved."
    assert "read it before" in two.answer(write("unseen"))
    assert "read it before" in two.answer(DELETE)
    two.answer(READ)
    one.answer(steps(edit("top", "first"), edit("", "from one")))
    assert "merged" in two.answer(edit("", "from two"))
    assert "kept as conflicts/" in two.answer(edit("top", "second"))
    assert "not seen" in one.answer(DELETE)
    assert one.answer(READ) == "first\n\nmiddle\n\nend\nfrom one\nfrom two\n"
    _, kept = json.loads(one.answer(call("list_memory")))
    assert one.answer(call("read_memory", path=kept)) == "second\n\nmiddle\n\nend\nfrom two\n"
    assert "at most 102400 bytes" in one.answer(write("é" * 51_201, "large.md"))

    # The user's edit counts as anyone's, however the editor saves it.
    directory = Path(daemon.mj("memory", "--session", one.id).stdout.splitlines()[0])
    (directory / "MEMORY.md").write_bytes(
        b"\xef\xbb\xbffirst\r\n\r\nby hand\r\n\r\nend\r\nfrom one\r\nfrom two"
    )
    assert "merged" in one.answer(edit("from one\nfrom two\n", ""))
    one.destroy()
    two.destroy()
    assert (directory / "MEMORY.md").read_text() == "first\n\nby hand\n\nend\n"


@pytest.mark.slow
def test_it_starts_the_sessions_of_its_project_that_want_it(daemon, project, tmp_path):
    elsewhere = start_session(daemon, make_repository(tmp_path / "another"))
    Documents(Path(elsewhere.get("/memory")["directory"])).write({"MEMORY.md": "not ours\n"})
    without = start_parent(daemon, project, no_project_memory=True)
    Documents(Path(without.get("/memory")["directory"])).write({"MEMORY.md": "use tabs\n"})

    later = start_session(daemon, project)
    later.answer("say: hello")
    recalled = later.answer("recall")
    assert ("> use tabs" in recalled, "not ours" in recalled) == (True, False)
    assert later.texts("user", "system") == ["say: hello", "recall"]

    elsewhere.answer("say: hello")
    reader = start_session(daemon, project)
    later.destroy()
    found = reader.answer(call("search_history", query='"hello'))
    assert [line.split()[0] for line in found.splitlines()[1:]] == [later.id]
    assert "agent: hello" in reader.answer(call("read_history", session_id=later.id, query="hello"))
    assert "no session" in reader.answer(call("read_history", session_id=elsewhere.id))

    child = spawn(without, steps("tools", call("handback", report="listed")))
    hears(without, "listed")
    without.suspend()
    without.resume()
    said = without.answer("tools"), without.answer("recall"), *child.texts("agent")
    assert not any("memory" in each or "tabs" in each or "history" in each for each in said)


@pytest.mark.parametrize(
    ("base", "stored", "edited", "text", "has_loser"),
    [
        ("a\n", "a\nb\n", "a\nc\n", "a\nb\nc\n", False),
        # The same edit again, as after a crash.
        ("a\n", "a\nb\nc\n", "a\nc\n", "a\nb\nc\n", False),
        ("a\n\nb\n", "x\n\nb\n", "y\n\nc\n", "x\n\nc\n", True),
        ("a\nb\n", "b\n", "z\nb\n", "b\n", True),
        ("", "=======\n é\n", "<<<<<<< x\n\n", "=======\n é\n<<<<<<< x\n\n", False),
    ],
)
def test_merging(archive, tmp_path, base, stored, edited, text, has_loser):
    merged = Machine(archive, tmp_path).run("merge_texts", base=base, stored=stored, edited=edited)
    assert merged.result == {"text": text, "has_loser": has_loser}


@pytest.mark.parametrize("name", ["../a.md", "//a.md", "a/../b.md", ".a.md", "a.sh", "a.md\n", ""])
def test_a_name_stays_inside_the_memory(name):
    with pytest.raises(Invalid):
        document_name(name)


def test_the_opening_is_200_lines_or_25_kib(tmp_path):
    (tmp_path / "MEMORY.md").write_text("line\n" * 300)
    assert Documents(tmp_path).opening() == "\n".join(["line"] * 200)
    (tmp_path / "MEMORY.md").write_text("x" + "é" * 200_000)
    assert Documents(tmp_path).opening() == "x" + "é" * 12_799


def test_a_full_memory_refuses_a_whole_write_and_can_shrink(tmp_path):
    for number in range(11):
        (tmp_path / f"{number}.md").write_text("x" * 100_000)
    documents = Documents(tmp_path)
    with pytest.raises(Conflict, match="full"):
        documents.write({"0.md": "x" * 99_999, "new.md": "more"})
    assert set(documents.sizes().values()) == {100_000}
    documents.write({"0.md": "x" * 99_999})
    assert documents.sizes()["0.md"] == 99_999
