import pytest

from mjolnir.protocol.frames import WireError
from tests.support.repositories import commit, git, top, write


def summary(machine, checkout):
    result = machine.run("publication", checkout=checkout).result
    assert result["unpublished"] == bool(result["summary"])
    return result["summary"]


def test_work_is_unpublished_until_it_is_pushed(machine, source, checkout):
    assert summary(machine, checkout) is None
    head = commit(top(checkout), {"work.txt": "work\n"})
    assert "project has 1 unpushed commit." in summary(machine, checkout)
    pushed = machine.run("push", checkout=checkout, branch="review/one").result
    assert pushed == {"branch": "review/one", "remote": "origin", "head": head, "uncommitted": 0}
    assert git(source, "rev-parse", "review/one") == head
    assert summary(machine, checkout) is None
    write(top(checkout), {"README.md": "stashed\n"})
    git(top(checkout), "stash")
    write(checkout["root"], {"project/a": "", "project/b": "", "notes.txt": ""})
    assert summary(machine, checkout).endswith(
        "1 file outside the repositories; project has 2 uncommitted changes, 1 stashed change."
    )


def test_a_commit_on_origin_is_published_however_it_got_there(machine, source, checkout):
    commit(top(checkout), {"work.txt": "work\n"})
    git(source, "pull", top(checkout), "main")
    commit(source, {"later.txt": "later\n"})
    assert summary(machine, checkout) is None
    commit(top(checkout), {"more.txt": "more\n"})
    assert "has 1 unpushed commit." in summary(machine, checkout)


def test_the_sources_push_default_wins_and_its_own_commits_are_not_the_sessions(
    machine, source, tmp_path
):
    for remote in ("origin", "fork"):
        git(tmp_path, "init", "--bare", remote)
        git(source, "remote", "add", remote, tmp_path / remote)
    git(source, "push", "origin", "main")
    head = commit(source, {"local.txt": "local\n"})
    git(source, "config", "remote.pushDefault", "fork")
    checkout = machine.prepare(source)
    assert summary(machine, checkout) is None
    assert machine.run("push", checkout=checkout, branch="b").result["remote"] == "fork"
    assert git(tmp_path / "fork", "rev-parse", "b") == head


@pytest.mark.parametrize("branch", ["", "--force", "a..b", "a:b", "HEAD", "@{-1}", "a b"])
def test_a_bad_branch_name_is_refused(machine, source, branch):
    with pytest.raises(WireError, match="not a valid branch name"):
        machine.run("push", checkout=machine.prepare(in_place=source), branch=branch)


def test_a_push_needs_a_remote_and_never_forces(machine, source, checkout):
    with pytest.raises(WireError, match="no remote named origin"):
        machine.run("push", checkout=machine.prepare(in_place=source), branch="b")
    git(source, "branch", "taken", commit(source, {"theirs.txt": ""}))
    with pytest.raises(WireError, match="rejected") as raised:
        machine.run("push", checkout=checkout, branch="taken")
    assert raised.value.code == "failed"
