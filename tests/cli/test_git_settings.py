"""Git in a session, as its agent and `mj` meet it."""

import shutil

import pytest

from tests.support.commands import fails, ok
from tests.support.repositories import commit, git, write
from tests.support.sessions import start_session

PUSH = "git commit -q --allow-empty -m Work && git push"


@pytest.fixture
def origin(project, tmp_path):
    git(tmp_path, "clone", "--bare", project, "origin")
    git(project, "remote", "add", "origin", tmp_path / "origin")
    git(project, "push", "-u", "origin", "main")
    return tmp_path / "origin"


@pytest.mark.parametrize(("managed", "default"), [(True, "upstream"), (False, "simple")])
def test_a_plain_push_never_moves_the_default_branch(shared, project, origin, managed, default):
    git(project, "config", "push.default", default)
    before = git(origin, "rev-parse", "main")
    session = start_session(shared, project, create_managed_worktree=managed)
    session.answer(f"run: {PUSH}; git checkout -b side --track origin/main; {PUSH}")
    assert git(origin, "log", "-1", "--format=%s", f"mj/{session.id[:8]}") == "Work"
    session.answer(
        "run: git checkout main; git commit --allow-empty -m push; git -C . push -u origin HEAD"
    )
    assert git(origin, "log", "-1", "--format=%s", f"mj/{session.id[:8]}") == "push"
    session.answer(f"run: git checkout main; git remote rename origin other; {PUSH}")
    assert git(origin, "rev-parse", "main") == before


def test_a_branch_that_was_named_is_pushed_as_usual(shared, project, origin):
    start_session(shared, project, branch="main").answer(f"run: {PUSH}")
    assert git(origin, "log", "-1", "--format=%s", "main") == "Work"


def test_what_a_checkout_lacks_is_said(shared, project):
    commit(project, {".gitattributes": "*.bin filter=lfs\n"})
    session = start_session(shared, project)
    assert "are pointers" in ok(shared, "sessions", "-s", session.id)


@pytest.mark.skipif(not shutil.which("git-crypt"), reason="needs git-crypt")
@pytest.mark.slow
def test_keys_and_hooks_are_the_sources_after_a_resume_too(shared, project):
    git(project, "crypt", "init")
    commit(project, {".gitattributes": "*.key filter=git-crypt diff=git-crypt\n", "a.key": "one\n"})
    for name in ("pre-commit", "pre-push"):
        write(project, {f".git/hooks/{name}": f"#!/bin/sh\necho {name} says no >&2; exit 1\n"})
        (project / ".git/hooks" / name).chmod(0o755)
    session = start_session(shared, project)
    session.suspend()
    session.resume()
    session.answer("run: echo two >> a.key; git commit -am Work 2> said; rm .git/hooks/pre-push")
    assert "says no" in fails(shared, "export", "-s", session.id, "--kind=branch", "--branch=b")
    assert "\n one\n+two\n" in ok(shared, "diff", "-s", session.id)
    ok(shared, "apply", "-s", session.id, cwd=project)
    assert (project / "a.key").read_text() == "one\ntwo\n"
    assert (project / "said").read_text() == "pre-commit says no\n"
    if shutil.which("bwrap"):
        assert "whose key stays" in fails(
            shared, "move", "-s", session.id, "-y", "--target=sandbox"
        )
