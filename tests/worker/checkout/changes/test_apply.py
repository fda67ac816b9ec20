import pytest

from mjolnir.protocol.frames import WireError
from tests.support.repositories import commit, contents, git, make_repository, top, write

LINES = "".join(f"{number}\n" for number in range(10))


@pytest.fixture
def apply(keeper, source):
    git(source, "config", "user.name", "Owner")
    git(source, "config", "user.email", "owner@example.org")

    def run(checkout, mode):
        keeper.checkpoint(checkout)
        return keeper.on_checkpoint("apply", checkout=checkout, directory=source, mode=mode)

    return run


def test_as_changes_the_work_is_left_unstaged(apply, source, checkout):
    clone, head = top(checkout), git(source, "rev-parse", "HEAD")
    commit(clone, {"committed.txt": "c\n"})
    write(clone, {"data.bin": b"\0\xff"})
    (clone / "link").symlink_to("/nowhere")
    (clone / "README.md").unlink()
    (clone / "src/app.py").chmod(0o755)
    result = apply(checkout, "changes")
    assert contents(source) == contents(clone)
    assert (result["head"], result["commits"], len(result["files"])) == (head, 0, 5)
    assert git(source, "diff", "--cached") == ""
    assert apply(checkout, "changes")["files"] == []


def test_as_commits_an_unmoved_branch_is_fast_forwarded_again_and_again(apply, source, checkout):
    clone = top(checkout)
    for text in ("first\n", "second\n"):
        head = commit(clone, {"README.md": text})
        write(clone, {"uncommitted.txt": "u\n"})
        assert apply(checkout, "commits")["commits"] == 1
        assert git(source, "rev-parse", "HEAD") == head
        assert contents(source) == contents(clone)
        assert git(source, "status", "--short") == "?? uncommitted.txt"
    git(source, "fsck")


def test_commits_go_on_top_of_the_users_and_their_changes_stay(apply, machine, source):
    commit(source, {"lines": LINES})
    checkout = machine.prepare(source)
    commit(top(checkout), {"lines": LINES.replace("0", "agent")}, "By the agent")
    commit(source, {"lines": LINES.replace("9", "user")}, "By the user")
    write(
        source, {"README.md": "staged\n", "lines": LINES.replace("9", "user").replace("5", "wip")}
    )
    git(source, "add", "README.md")
    assert apply(checkout, "commits")["commits"] == 1
    log = git(source, "log", "-2", "--format=%s %an %cn")
    assert log == "By the agent Test Owner\nBy the user Test Test"
    assert git(source, "status", "--short") == "M  README.md\n M lines"
    assert {"agent", "user", "wip"} <= set((source / "lines").read_text().split())
    git(source, "fsck")
    assert apply(checkout, "commits")["commits"] == 0


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["commits", "changes"])
@pytest.mark.parametrize("rival", ["commit", "edit", "hidden", "untracked", "ignored", "directory"])
def test_a_conflict_changes_nothing_and_names_the_file(apply, source, checkout, mode, rival):
    commit(top(checkout), dict.fromkeys(["README.md", "new", "out.log", "clean.txt"], "agent\n"))
    paths = {"untracked": "new", "ignored": "out.log", "directory": "new/kept.log"}
    path = paths.get(rival, "README.md")
    (commit if rival == "commit" else write)(source, {path: "user\n"})
    if rival == "hidden":
        git(source, "update-index", "--assume-unchanged", path)
    before = contents(source, with_git=True)
    with pytest.raises(WireError, match=f" in {path}; nothing was changed") as raised:
        apply(checkout, mode)
    assert raised.value.code == "refused"
    assert contents(source, with_git=True) == before


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["commits", "changes"])
def test_changes_that_the_session_began_with_are_no_conflict(apply, machine, source, mode):
    write(source, {"README.md": "draft\n", "new.txt": "draft\n"})
    checkout = machine.prepare(source, dirty=True)
    commit(top(checkout), {"README.md": "finished\n"})
    write(top(checkout), {"new.txt": "finished\n"})
    apply(checkout, mode)
    assert contents(source) == contents(top(checkout))


def test_the_users_unfinished_merge_is_left_alone(apply, source, checkout):
    git(source, "fetch", top(checkout), commit(top(checkout), {"work.txt": "work\n"}))
    git(source, "merge", "--no-ff", "--no-commit", "FETCH_HEAD")
    with pytest.raises(WireError, match="finish the merge"):
        apply(checkout, "changes")


@pytest.mark.slow
def test_a_later_apply_brings_what_is_new_and_keeps_the_users_edits(apply, machine, source):
    commit(source, {"lines": LINES})
    checkout = machine.prepare(source)
    clone = top(checkout)
    write(
        clone, {"lines": LINES.replace("0", "one").replace("9", "nine"), "draft": "1", "new": "1"}
    )
    apply(checkout, "changes")
    write(source, {"lines": LINES.replace("0", "one").replace("9", "mine")})
    (source / "lines").chmod(0o600)
    write(clone, {"lines": LINES.replace("0", "two").replace("9", "nine"), "new": "2"})
    (clone / "draft").unlink()
    result = apply(checkout, "changes")
    assert result["files"] == ["draft", "lines", "new"]
    assert contents(source)["lines"] == (
        0o600,
        LINES.replace("0", "two").replace("9", "mine").encode(),
    )
    assert result["notices"] == ["Your edits to what was applied earlier were kept, in lines."]
    git(source, "stash", "--include-untracked")
    apply(checkout, "changes")
    assert contents(source) == contents(clone)


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["commits", "changes"])
def test_after_a_rebase_only_the_sessions_own_work_arrives(apply, machine, source, tmp_path, mode):
    git(tmp_path, "clone", source, "theirs")
    git(source, "remote", "add", "origin", tmp_path / "theirs")
    checkout = machine.prepare(source)
    commit(top(checkout), {"README.md": "one\n"})
    if mode == "changes":
        apply(checkout, mode)
    commit(source, {"mine.txt": "mine\n"})
    commit(tmp_path / "theirs", {"theirs.txt": "theirs\n"})
    git(top(checkout), "pull", "--rebase")
    commit(top(checkout), {"README.md": "two\n"})
    result = apply(checkout, mode)
    assert (result["files"], (source / "README.md").read_text()) == (["README.md"], "two\n")
    assert "yet to pull" in result["notices"][0]
    assert result["commits"] == (2 if mode == "commits" else 0)


def test_what_the_diff_shows_is_what_arrives(apply, machine, source, tmp_path):
    git(source, "submodule", "add", make_repository(tmp_path / "library"), "lib")
    commit(source, {"file": "1\n", "directory/inner": "1\n", "gone/deep/last": "1\n"})
    checkout = machine.prepare(source)
    clone = top(checkout)
    git(clone, "init", "tool")
    make_repository(clone / "tool/inner")
    git(clone, "rm", "-r", "file", "directory", "gone")
    commit(clone / "lib", {"README.md": "patched\n"})
    write(clone, {"tool/main.py": "hi\n", "src/app.py": "one\r\ntwo\r\n", "lib/new": "new\n"})
    write(clone, {"file/inner": "2\n", "directory": "2\n"})
    expected = contents(clone)
    write(clone, {".env": "KEY=1\n"})
    make_repository(clone / "ignored.log")
    assert apply(checkout, "changes")["notices"] == []
    assert contents(source) == expected
    assert not (source / "gone").exists()
