import os

from mjolnir.monitor.watching.repositories import RepositoryFacts, RepositoryReader
from tests.support.repositories import git


def test_each_move_of_head_is_seen(project, tmp_path):
    asked = RepositoryReader({"PATH": os.environ["PATH"]})
    linked = tmp_path / "linked"
    git(project, "worktree", "add", "-b", "side", str(linked))
    for command, branch in (
        (("status",), "side"),
        (("commit", "--allow-empty", "-m", "More"), "side"),
        (("pack-refs", "--all"), "side"),
        (("reset", "--hard", "HEAD^"), "side"),
        (("switch", "-c", "a/b"), "a/b"),
        (("switch", "--detach"), ""),
    ):
        git(linked, *command)
        expected = RepositoryFacts("project", branch, git(linked, "rev-parse", "HEAD").strip())
        assert [asked.describe(str(linked / "below")) for _ in range(3)] == [expected] * 3


def test_a_directory_without_a_commit_has_no_head(tmp_path):
    asked = RepositoryReader({"PATH": os.environ["PATH"]})
    git(tmp_path, "init", "-b", "trunk", "new")
    assert asked.describe(str(tmp_path / "new")) == RepositoryFacts("new", "trunk")
    assert asked.describe("/nowhere/plain") == RepositoryFacts("plain")
    assert asked.describe("") == RepositoryFacts()
