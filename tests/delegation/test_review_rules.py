import os
import subprocess

import pytest

from mjolnir.delegation.review.pre_push_hook import gate
from mjolnir.delegation.review.replies import findings_in
from mjolnir.protocol.frames import WireError
from mjolnir.worker.checkout.changes.reviewed import mark, set_baseline, unreviewed
from mjolnir.worker.checkout.git import Git
from mjolnir.worker.tools import provided
from tests.support.repositories import ENVIRONMENT, commit, git, make_repository, write


@pytest.mark.parametrize(
    ("reply", "findings"),
    [
        ('I read it all.\n```json\n{\n  "findings": [ ]\n}\n```', ()),
        ('{"findings": ["a", {"line": 1}]}', ("a", '{"line":1}')),
        ("No findings.", None),
        ('{"findings": null}', None),
        ('{"findings": [], "error": "could not read it"}', None),
        ('{"findings": ["a"], "findings": []}', None),
        ('{"findings": ["a"]}\n{"findings": []}', None),
        ('I would say {"findings": []}, but I could not read it.', None),
    ],
)
def test_only_a_plain_empty_list_is_clean(reply, findings):
    assert findings_in(reply) == findings


@pytest.fixture
def clone(project, tmp_path):
    path = tmp_path / "it's a [clone]"
    git(tmp_path, "clone", "--quiet", project, path)
    return path


def described(clone, start):
    return {"id": "clone", "path": str(clone), "start": start}


def test_a_range_starts_at_what_is_reviewed_or_shared(project, clone):
    shared = git(clone, "rev-parse", "HEAD")
    start = commit(clone, {"users.txt": "before the session"})
    repository = described(clone, start)
    first = commit(clone, {"a.txt": "a"})
    assert unreviewed(repository)["base"] == start
    git(clone, "switch", "--quiet", "--create", "topic")
    assert unreviewed(repository)["base"] == shared
    set_baseline(repository, start)
    assert unreviewed(repository)["base"] == start
    with pytest.raises(WireError, match="unpublished work"):
        set_baseline(repository, first)

    mark(Git.at(str(clone)), first)
    git(clone, "commit", "--quiet", "--amend", "--message", "Reworded")
    assert unreviewed(repository) is None
    reworded = git(clone, "rev-parse", "HEAD")
    commit(clone, {"b.txt": "b"})
    assert unreviewed(repository)["base"] == reworded

    theirs = commit(project, {"theirs.txt": "later"})
    git(clone, "pull", "--quiet", "--rebase", "origin", "main")
    assert unreviewed(repository)["base"] == theirs


def test_the_gate_holds_only_the_agent_in_its_repository_and_runs_its_hooks(clone, tmp_path):
    worker = tmp_path / "worker"
    extras = gate(str(worker / "bin"), [os.path.realpath(clone / ".git")], "Ask.")
    launch = {
        "directory": str(worker),
        "scripts": extras.scripts,
        "git_config": extras.git_config,
    }
    provided.lay_out(launch, "")
    agent = {**extras.environment, **provided.variables(launch, {})}
    for name in ("pre-commit", "pre-push"):
        write(clone, {f".git/hooks/{name}": f"#!/bin/sh\ncat > {tmp_path}/{name}\n"})
        (clone / ".git" / "hooks" / name).chmod(0o755)

    def passes(directory, refspec, environment):
        argv = ["git", "push", "--quiet", tmp_path / "project", refspec]
        ended = subprocess.run(argv, cwd=directory, env=ENVIRONMENT | environment)
        return ended.returncode == 0

    write(clone, {"README.md": "changed"})
    git(clone, "commit", "--quiet", "--all", "--message", "Change", **agent)
    assert (tmp_path / "pre-commit").exists()
    git(clone, "worktree", "add", "--quiet", tmp_path / "linked")
    assert not passes(clone, "HEAD:refs/heads/one", agent)
    assert not passes(tmp_path / "linked", "HEAD:refs/heads/one", agent)
    assert passes(clone, "HEAD:refs/heads/users", {})
    assert passes(clone, ":refs/heads/users", agent)
    assert passes(make_repository(tmp_path / "other"), "HEAD:refs/heads/other", agent)
    mark(Git.at(str(clone)), git(clone, "rev-parse", "HEAD"))
    assert passes(clone, "HEAD:refs/heads/one", agent)
    assert "refs/heads/one" in (tmp_path / "pre-push").read_text()
