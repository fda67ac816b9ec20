"""Each kind of source repository goes through a turn, a suspend, a diff and a landing."""

import shutil
import subprocess

import pytest

from tests.support.landing import commit, land
from tests.support.repositories import git
from tests.support.running_targets import fleet_of
from tests.support.sessions import start_session, state_of


def cloned(project, *options):
    commit(project, "Old", **{"app/main.py": "old\n", "lib/util.py": "old\n"})
    commit(project, "New", **{"app/main.py": "new\n", "lib/util.py": "new\n"})
    git(project, "config", "uploadpack.allowFilter", "true")
    git(project.parent, "clone", "--quiet", *options, f"file://{project}", "clone")
    return project.with_name("clone")


def partial(project):
    return cloned(project, "--filter=blob:none")


def treeless(project):
    return cloned(project, "--filter=tree:0")


def partial_and_offline(project):
    clone = partial(project)
    shutil.rmtree(project)
    return clone


def partial_and_sparse(project):
    clone = cloned(project, "--filter=blob:none", "--sparse")
    git(clone, "sparse-checkout", "set", "app")
    return clone / "app"


def linked_worktree(project):
    git(project, "worktree", "add", "--quiet", "-b", "side", project.with_name("linked"))
    return project.with_name("linked")


def no_commit(project):
    git(project.parent, "init", "--quiet", "--initial-branch=main", "empty")
    return project.with_name("empty")


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind",
    [
        partial_and_sparse,
        partial_and_offline,
        *(
            pytest.param(each, marks=pytest.mark.slow)
            for each in (partial, treeless, linked_worktree, no_commit)
        ),
    ],
)
def test_work_is_kept_and_lands(shared, project, kind):
    source = kind(project)
    session = start_session(shared, source, prompt="run: echo made > made.txt")
    history = session.answer("run: git log --patch --format=%s 2>&1 || true")
    assert ("+old" in history) == (kind in (partial, treeless, partial_and_sparse))
    session.suspend()
    session.resume()
    assert b"+made" in session.request("GET", "/diff").body
    [landing] = land([session], "test -e made.txt", rounds=0)
    assert landing["state"] == "landed", landing
    assert (source / "made.txt").read_text() == "made\n"
    assert git(source, "status", "--short") == ""


@pytest.mark.slow
@pytest.mark.parametrize("operation", ["merge", "rebase"])
def test_an_operation_in_progress_at_a_suspend_can_be_finished(session, operation):
    session.answer(
        "run: git checkout -qb side && echo side > README.md && git commit -qam side"
        f" && git checkout -q main && echo main > README.md && git commit -qam main"
        f"; git {operation} side || true"
    )
    before = state_of(session.directory)
    session.suspend()
    session.resume()
    assert state_of(session.directory) == before
    finish = f"echo both > README.md; git add .; GIT_EDITOR=true git {operation} --continue"
    session.answer(f"run: {finish}")
    assert git(session.directory, "show", "main:README.md") == "both"


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("git-lfs"), reason="it needs Git LFS")
def test_a_branch_with_large_files_is_exported_from_another_machine(tmp_path, project):
    remote = tmp_path / "remote.git"
    git(tmp_path, "clone", "--quiet", "--bare", project, remote)
    git(project, "remote", "add", "origin", f"file://{remote}")
    git(project, "lfs", "install", "--local")
    git(project, "lfs", "track", "*.bin")
    commit(project, "Not pushed", **{".gitattributes": "*.bin filter=lfs\n", "mine.bin": "mine"})
    with fleet_of(tmp_path, "openssh") as fleet:
        subprocess.run(["git", "lfs", "install", "--skip-repo"], env=fleet.daemon.env, check=True)
        session = start_session(fleet.daemon, project, target_id="openssh", project_is_local=True)
        session.answer(
            "run: git lfs install --local && echo -n agent > new.bin && git add new.bin"
            " && git -c user.name=Test -c user.email=test@example.invalid commit -qm large"
        )
        session.post("/export", kind="branch", branch="out")
    assert git(remote, "show", "out:new.bin").startswith("version https://git-lfs")
    stored = {path.read_text() for path in (remote / "lfs/objects").glob("*/*/*")}
    assert stored == {"mine", "agent"}
