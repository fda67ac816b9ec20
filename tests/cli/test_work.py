"""Getting work and files in and out with `mj`, against a real daemon."""

import json
from pathlib import Path

import pytest

from tests.support.commands import fails, ok, spawn
from tests.support.repositories import commit, git
from tests.support.sessions import RemoteSession, start_session
from tests.support.terminal import Terminal

WORK = "run: echo one > a && git add a && git commit -qm 'Add a' && printf '\\0\\377' > b"


@pytest.mark.slow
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


@pytest.mark.slow
def test_each_kind_of_export_can_be_used_by_git(shared, session, project, tmp_path):
    session.answer(WORK)
    line = ["export", "-s", session.id]
    ok(shared, *line, "--out", tmp_path / "work.patch")
    assert ok(shared, *line) == (tmp_path / "work.patch").read_text()
    git(project, "apply", "--check", str(tmp_path / "work.patch"))
    pushed = shared.mj(*line, "--kind", "branch", "--branch", "one")
    assert pushed.stdout == "Pushed one to origin.\n"
    assert "1 uncommitted file stayed behind" in pushed.stderr
    assert "Add a" in git(project, "log", "-1", "one")
    with Terminal(shared.env, shared.home, *line, "--kind", "bundle") as terminal:
        assert terminal.exit_status() == 2
    session.suspend()
    ok(shared, *line, "--out", tmp_path / "late.patch")
    assert (tmp_path / "late.patch").read_bytes() == (tmp_path / "work.patch").read_bytes()
    bundled = shared.mj(*line, "--kind", "bundle", "--out", tmp_path / "work.bundle")
    assert "1 uncommitted file stayed behind" in bundled.stderr
    git(project, "bundle", "verify", str(tmp_path / "work.bundle"))


@pytest.mark.slow
def test_after_a_rebase_the_diff_is_the_sessions_own_unless_a_base_was_named(shared, project):
    named = start_session(shared, project, base="HEAD")
    session = start_session(shared, project)
    commit(project, {"theirs": "main\n"})
    for each in (session, named):
        each.answer(f"{WORK} && git pull -q --rebase")
    assert "+one" in (own := ok(shared, "diff", "-s", session.id))
    assert "theirs" not in own
    assert ok(shared, "export", "-s", session.id) == own
    assert "theirs" in ok(shared, "diff", "-s", named.id)
    assert "theirs" in session.get("/diff?json=true")["diff"]


@pytest.mark.slow
def test_ignored_files_outlast_a_suspend_and_a_fork_up_to_a_limit(shared, project):
    commit(project, {".gitignore": ".env\n*.bin\nnode_modules\n"})
    session = start_session(shared, project)
    session.answer("run: echo KEY=1 > .env; mkdir node_modules; truncate -s 2G big.bin")
    assert "big.bin, 2 GiB" in (refusal := fails(shared, "suspend", "-s", session.id))
    assert "--exclude" in refusal
    assert "big.bin, 2 GiB" in fails(shared, "move", "-s", session.id, "--target", "second")
    forked = shared.mj("fork", "-s", session.id)
    assert "big.bin, 2 GiB" in forked.stderr
    suspended = shared.mj("suspend", "-s", session.id, "--exclude", "big.bin")
    assert "a tool rebuilds (node_modules)" in suspended.stderr
    (saved,) = (shared.data_dir / "sessions" / session.id).glob("*.zip")
    assert saved.stat().st_mode & 0o077 == 0
    assert "big.bin" in session.post("/resume")["notice"]
    session.wait()
    for each in (session, RemoteSession(shared, forked.stdout.strip())):
        assert (each.directory / ".env").read_text() == "KEY=1\n"
        assert ok(shared, "diff", "-s", each.id) == ""


def test_an_agent_that_reports_no_tasks_is_saved_like_any_other(shared, project, tmp_path):
    session = start_session(shared, project, profile_id="other-kind")
    session.answer(WORK)
    ok(shared, "checkpoint", "-s", session.id)
    assert session.request("POST", "/export", {"kind": "bundle"}).status == 409
    ok(shared, "export", "-s", session.id, "--kind", "bundle", "--out", tmp_path / "bundle")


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
