"""Getting work and files in and out with `mj`, against a real daemon."""

import json
from pathlib import Path

from tests.support.commands import fails, ok, spawn
from tests.support.repositories import git
from tests.support.terminal import Terminal

WORK = "run: echo one > a && git add a && git commit -qm 'Add a' && printf '\\0\\377' > b"


def test_apply_brings_changes_or_commits_and_a_conflict_changes_nothing(shared, session, project):
    session.answer(WORK)
    line = ["apply", "-s", session.id]
    (project / "a").write_text("mine\n")
    assert " a" in fails(shared, *line, cwd=project)
    assert not (project / "b").exists()
    (project / "a").unlink()
    assert ok(shared, *line, cwd=project) == "  a\n  b\nChanged 2 files.\n"
    assert "Nothing to apply" in ok(shared, *line, cwd=project)
    git(project, "clean", "-f")
    assert json.loads(ok(shared, *line, "--commits", "--json", project))["commits"] == 1
    assert "Add a" in git(project, "log", "-1")
    assert (project / "b").read_bytes() == b"\0\xff"


def test_each_kind_of_export_can_be_used_by_git(shared, session, project, tmp_path):
    session.answer(WORK)
    line = ["export", "-s", session.id]
    ok(shared, *line, "--out", tmp_path / "work.patch")
    assert ok(shared, *line) == (tmp_path / "work.patch").read_text()
    git(project, "apply", "--check", str(tmp_path / "work.patch"))
    assert ok(shared, *line, "--kind", "branch", "--branch", "one") == "Pushed one to origin.\n"
    assert "Add a" in git(project, "log", "-1", "one")
    with Terminal(shared.env, shared.home, *line, "--kind", "bundle") as terminal:
        assert terminal.exit_status() == 2
    session.suspend()
    assert "bundle" in fails(shared, *line, "--out", tmp_path / "late.patch")
    assert not (tmp_path / "late.patch").exists()
    ok(shared, *line, "--kind", "bundle", "--out", tmp_path / "work.bundle")
    git(project, "bundle", "verify", str(tmp_path / "work.bundle"))


def test_a_file_goes_in_and_comes_out_unchanged(shared, session, tmp_path, monkeypatch):
    monkeypatch.setitem(shared.env, "TMPDIR", str(tmp_path))
    content, where = bytes(range(256)), ["-s", session.id, "--path", "in/né &.bin"]
    (tmp_path / "source").write_bytes(b"first")
    ok(shared, "put-file", *where, tmp_path / "source")
    assert "exists" in fails(shared, "put-file", *where, tmp_path / "source")
    assert "16 MiB" in fails(shared, "put-file", *where, "/dev/zero")
    with spawn(shared, "put-file", *where, "--overwrite", "--json", "-") as putting:
        assert json.loads(putting.communicate(content)[0])["bytes"] == 256
    with spawn(shared, "fetch", *where, "--stdout") as fetching:
        assert fetching.stdout.read() == content
    assert Path(ok(shared, "fetch", *where).strip()).read_bytes() == content
    ok(shared, "fetch", *where, "--out", tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == content
    assert "né &.bin" in ok(shared, "fetch", "-s", session.id, "--path", "in", "--ls")

    session.answer("run: ln -s README.md near && ln -s .. far")
    result = shared.mj("fetch", "-s", session.id, "--path", ".")
    copy = Path(result.stdout.strip())
    assert copy.is_relative_to(tmp_path)
    assert {each.name for each in copy.iterdir()} >= {"README.md", "in", "near"}
    assert not {each.name for each in copy.iterdir()} & {".git", "far"}
    assert all(words in result.stderr for words in (".git", "far"))
