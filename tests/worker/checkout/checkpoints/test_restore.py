import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mjolnir.protocol.frames import WireError
from tests.support.repositories import (
    CheckpointJobs,
    Machine,
    commit,
    contents,
    git,
    git_state,
    make_repository,
    top,
    write,
)


def round_trip(keeper, checkout, root="restored"):
    """Checkpoint and restore, check that nothing differs, and give the new checkout."""
    expected, before = git_state(top(checkout)), contents(checkout["root"], with_git=True)
    keeper.checkpoint(checkout)
    assert contents(checkout["root"], with_git=True) == before
    restored = keeper.restore(checkout, root)["checkout"]
    assert git_state(top(restored)) == expected
    git(top(restored), "fsck")
    return restored


@pytest.mark.slow
def test_every_kind_of_work_comes_back_without_the_source(keeper, machine, source, checkout):
    clone = top(checkout)
    git(clone, "checkout", "-b", "feature", "--track", "origin/main")
    commit(clone, {"committed.txt": "c\n", "gone.txt": "g\n", "hidden.txt": "h\n", "key": "k\n"})
    git(clone, "tag", "-a", "v1", "-m", "One")
    git(clone, "notes", "add", "-m", "A note")
    for text in ("first", "second"):
        write(clone, {"README.md": text, f"{text}.txt": text})
        git(clone, "stash", "push", "--include-untracked", "-m", text)
    write(clone, {"README.md": "staged\n", "intended.txt": "soon\n", "empty": ""})
    git(clone, "add", "README.md", "empty")
    git(clone, "add", "-N", "intended.txt")
    git(clone, "update-index", "--assume-unchanged", "hidden.txt")
    write(clone, {"README.md": "unstaged\n", "hidden.txt": "edited\n", "data.bin": b"\0\xff"})
    write(clone, {'-odd \n"\udcff\\': "odd", "src/한": "ok"})
    (clone / "gone.txt").unlink()
    (clone / "key").chmod(0o600)
    (clone / "src/app.py").chmod(0o755)
    (clone / "link").symlink_to("../../outside")
    write(clone, {"noise.log": "ignored", ".git/hooks/pre-commit": "exit 1"})
    expected = git_state(clone)
    git(clone, "config", "alias.mine", "status")
    os.mkfifo(clone / "fifo")
    keeper.checkpoint(checkout, session={"queue": ["next"]})
    shutil.rmtree(source)
    machine.run("remove", directory=checkout["root"])
    restored = keeper.restore(checkout)["checkout"]
    assert git_state(top(restored)) == expected
    assert git(top(restored), "remote", "get-url", "origin") == str(source)
    assert not (top(restored) / ".git/hooks/pre-commit").exists()
    assert "mine" not in git(top(restored), "config", "--list")
    assert keeper.on_checkpoint("verify", with_session=True)["session"] == {"queue": ["next"]}
    assert os.listdir(machine.temporary) == []
    git(top(round_trip(keeper, restored, "again")), "stash", "show", "stash@{1}")


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "merge side",
        "rebase side",
        "rebase --apply side",
        "rebase --interactive --autostash side",
        "cherry-pick -x side~ side",
        "revert HEAD~2",
    ],
)
def test_an_unfinished_operation_can_be_finished_afterwards(keeper, checkout, command):
    clone = top(checkout)
    git(clone, "checkout", "-b", "side")
    commit(clone, {"README.md": "side\n"})
    commit(clone, {"side.txt": "side\n"})
    git(clone, "checkout", "main")
    commit(clone, {"README.md": "main\n"})
    commit(clone, {"README.md": "main\nmore\n"})
    commit(clone, {"main.txt": "main\n"})
    if "autostash" in command:
        write(clone, {"src/app.py": "autostashed\n"})
    git(clone, *command.split(), check=False)
    git(clone, "branch", "-D", "side")
    assert git(clone, "ls-files", "--unmerged")
    restored = top(round_trip(keeper, checkout))
    assert git(restored, "status") == git(clone, "status")
    for directory in (clone, restored):
        write(directory, {"README.md": "main\n" if "rebase" in command else "resolved\n"})
        git(directory, "add", "README.md")
        git(directory, command.split()[0], "--continue")
    assert contents(restored) == contents(clone)
    assert git(restored, "log", "--format=%T %B") == git(clone, "log", "--format=%T %B")


def test_bytes_survive_filters_and_line_ending_conversion(keeper, machine, source):
    for direction in ("clean", "smudge"):
        git(source, "config", f"filter.rot.{direction}", "tr a-z n-za-m")
    attributes = "*.rot filter=rot\n*.bat text eol=crlf\n*.txt text\n"
    commit(source, {".gitattributes": attributes, "a.rot": "plain\n", "run.bat": "a\r\nb\r\n"})
    checkout = machine.prepare(source)
    commit(top(checkout), {"dos.txt": "a\r\n", "mixed.txt": "a\r\nb\n"})
    write(top(checkout), {"new.rot": "new\n", "new.txt": "c\r\n"})
    assert (top(round_trip(keeper, checkout)) / "a.rot").read_text() == "plain\n"


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["empty", "shallow", "sha256", "no_later_history"])
def test_unusual_histories_come_back(keeper, machine, source, tmp_path, shape):
    head = commit(source, {"second.txt": "2\n"})
    other = tmp_path / "other"
    if shape == "shallow":
        git(tmp_path, "clone", "--depth=1", f"file://{source}", other)
    elif shape != "no_later_history":
        git(tmp_path, "init", f"--object-format={'sha1' if shape == 'empty' else shape}", other)
    if shape == "sha256":
        commit(other, {"first.txt": "1\n"})
    isolated = {"at": head, "no_later_history": True}
    checkout = machine.prepare(other) if other.exists() else machine.prepare(source, **isolated)
    write(top(checkout), {"staged.txt": "staged\n"})
    git(top(checkout), "add", ".")
    round_trip(keeper, checkout)


@pytest.mark.slow
def test_submodules_nested_repositories_and_siblings_come_back(keeper, machine, source, tmp_path):
    library = make_repository(tmp_path / "library")
    git(source, "submodule", "add", library, "lib")
    git(source, "commit", "-m", "Add the library")
    checkout = machine.prepare(source, make_repository(tmp_path / "other"))
    root = Path(checkout["root"])
    commit(root / "project/lib", {"patched.txt": "patched\n"})
    make_repository(root / "project/experiments/one")
    make_repository(root / "beside")
    write(root, {"project/lib/new": "1", "other/new": "2", "notes/plan.md": "3"})
    restored = Path(round_trip(keeper, checkout)["root"])
    assert contents(restored) == contents(root)
    for path in ("project/lib", "project/experiments/one", "other", "beside"):
        assert git_state(restored / path) == git_state(root / path)
    assert git(restored / "project/lib", "remote", "get-url", "origin") == str(library)
    assert git(restored / "project", "submodule") == git(root / "project", "submodule")


def test_remotes_and_upstreams_that_the_agent_added_come_back(keeper, checkout, source, tmp_path):
    clone, fork = top(checkout), tmp_path / "fork"
    git(tmp_path, "clone", "--bare", source, fork)
    git(clone, "remote", "rename", "origin", "upstream")
    git(clone, "remote", "add", "origin", fork)
    git(clone, "remote", "add", "secret", "https://me:hunter2@example.invalid/p.git")
    git(clone, "remote", "add", "program", "ext::sh -c true")
    git(clone, "checkout", "-b", "work")
    git(clone, "push", "-u", "origin", "work")
    restored = top(round_trip(keeper, checkout))
    urls = {
        name: git(restored, "remote", "get-url", name) for name in git(restored, "remote").split()
    }
    assert urls == {
        "origin": str(fork),
        "upstream": str(source),
        "secret": "https://example.invalid/p.git",
    }
    assert (
        git(restored, "rev-parse", "--abbrev-ref", "main@{u}", "@{u}")
        == "upstream/main\norigin/work"
    )


def test_what_cannot_be_carried_is_refused_by_name(keeper, checkout):
    clone = top(checkout)
    git(clone, "worktree", "add", "-b", "side", "trees/side")
    keeper.checkpoint(checkout)
    write(clone, {"trees/side/work.txt": "work\n"})
    git(clone / "src", "init")
    with pytest.raises(WireError, match=r"tracked src.*linked worktree .*trees/side") as raised:
        keeper.checkpoint(checkout)
    assert raised.value.code == "refused"


def test_an_in_place_session_moves_without_the_users_other_work(keeper, machine, source):
    git(source, "branch", "private")
    checkout = machine.prepare(in_place=source / "src")
    commit(source, {"work.txt": "work\n"})
    write(source, {"README.md": "edited\n"})
    before = contents(source, with_git=True)
    keeper.checkpoint(checkout)
    assert contents(source, with_git=True) == before
    moved = keeper.restore(checkout)["checkout"]
    assert (moved["managed"], moved["cwd"]) == (True, str(top(moved) / "src"))
    assert contents(top(moved)) == contents(source)
    assert git(top(moved), "branch") == "* main"


def test_a_large_file_reports_progress(machine, checkout):
    write(top(checkout), {"large": ""})
    os.truncate(top(checkout) / "large", 2**26)
    assert "Saved 64 MiB" in machine.run("capture", checkout=checkout).progress


def test_a_repeated_restore_keeps_later_work_and_another_is_refused(keeper, source, checkout):
    keeper.checkpoint(checkout)
    write(source, {".env": "KEY=1\n"})
    root = keeper.directory / "restored"
    first = keeper.on_checkpoint("restore", checkout=checkout, root=root, copy=[".env"])
    write(top(first["checkout"]), {"later.txt": "later\n"})
    assert keeper.restore(checkout, root) == first
    assert {".env", "later.txt"} <= contents(top(first["checkout"])).keys()
    with pytest.raises(WireError, match="already holds"):
        keeper.restore(checkout, "checkout")


_paths = st.sampled_from(["a", "a/b", "a/b/c", "README.md", "-n", "sp ace", "é\udcfe", "d/e"])
_edits = st.one_of(
    st.tuples(st.just("write"), _paths, st.sampled_from([b"", b"1\n", b"1\r\n", b"2\n", b"\0"])),
    st.tuples(st.just("link"), _paths, st.sampled_from(["a", "..", "/nowhere"])),
    st.tuples(st.just("chmod"), _paths, st.sampled_from([0o755, 0o600])),
    st.tuples(st.just("delete"), _paths, st.none()),
)
_commands = st.sampled_from(
    [
        *("add -A", "add -N .", "commit -m c", "commit -am c", "commit --amend -m c", "reset -q"),
        *("stash", "stash -u", "stash pop", "rm -r --cached a", "tag -f t", "checkout --detach"),
        *("checkout -B side", "checkout main", "checkout --orphan new", "reset --soft HEAD~"),
        *("merge side", "rebase side", "cherry-pick side", "revert -n HEAD"),
    ]
)


def edit(directory, action, name, value):
    path = directory / name
    for step in [*reversed(Path(name).parents[:-1]), *([name] if action != "chmod" else [])]:
        if (directory / step).is_symlink() or (directory / step).is_file():
            (directory / step).unlink()
    if action == "chmod":
        if path.is_file() and not path.is_symlink():
            path.chmod(value)
        return
    shutil.rmtree(path, ignore_errors=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    if action == "write":
        path.write_bytes(value)
    elif action == "link":
        path.symlink_to(value)


@pytest.mark.slow
@settings(max_examples=8)
@given(st.lists(st.tuples(st.lists(_edits, max_size=3), _commands), min_size=4, max_size=10))
def test_any_sequence_of_edits_and_commands_comes_back(archive, tmp_path_factory, steps):
    directory = tmp_path_factory.mktemp("round-trip")
    machine = Machine(archive, directory / "machine")
    checkout = machine.prepare(make_repository(directory / "project"))
    clone = top(checkout)
    git(clone, "checkout", "-b", "side")
    commit(clone, {"README.md": "side\n", "a": "side\n"})
    git(clone, "checkout", "main")
    commit(clone, {"README.md": "main\n", "d/e": "main\n"})
    for edits, command in steps:
        git(clone, *command.split(), check=False)
        for each in edits:
            edit(clone, *each)
    round_trip(CheckpointJobs(archive, directory / "daemon", machine), checkout)


def test_files_that_git_calls_unchanged_come_back_with_their_own_bytes(keeper, checkout):
    clone = top(checkout)
    git(clone, "config", "filter.upper.clean", "tr a-z A-Z")
    files = {"filtered": "lower\n", "crlf": "one\r\ntwo\n", "plain": "plain\n"}
    write(clone, {".gitattributes": "filtered filter=upper\ncrlf text\n", **files})
    for name in files:
        os.utime(clone / name, (1, 1))
    git(clone, "add", ".")
    keeper.checkpoint(checkout)
    restored = top(keeper.restore(checkout, "restored")["checkout"])
    assert {name: (restored / name).read_bytes().decode() for name in files} == files
