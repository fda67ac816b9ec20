import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from mjolnir.protocol.frames import WireError
from tests.support.repositories import commit, contents, git, make_repository, status, top, write


def test_a_clone_leaves_its_source_alone_and_outlives_it(machine, source):
    write(source, {"README.md": "edited\n", "new.txt": "new\n"})
    git(source, "config", "user.name", 'Lo "cal"')
    before = contents(source, with_git=True)
    result = machine.run("prepare", **machine.selection(source, subdirectory="src")).result
    clone = top(result["checkout"])
    assert contents(source, with_git=True) == before
    assert "not copied" in result["notices"][0]
    shutil.rmtree(source)
    git(clone, "fsck")
    assert result["checkout"]["cwd"] == str(clone / "src")
    assert git(clone, "status", "--short", "--branch") == "## main...origin/main"
    assert git(clone, "remote", "get-url", "origin") == str(source)
    assert git(clone, "config", "user.name") == 'Lo "cal"'


def test_a_clone_shares_its_sources_origin_and_view_of_it(machine, source, tmp_path):
    work = tmp_path / "work"
    git(tmp_path, "clone", "--shared", source, work)
    git(work, "remote", "set-url", "origin", "../project")
    git(work, "branch", "unpushed")
    commit(work, {"ahead.txt": "ahead\n"})
    clone = top(machine.prepare(work))
    assert git(clone, "remote", "get-url", "origin") == str(source)
    shutil.rmtree(source)
    git(clone, "fsck")
    assert git(clone, "status", "--short", "--branch") == "## main...origin/main [ahead 1]"
    assert git(clone, "branch", "--all", "--list", "*unpushed") == "  unpushed"


def test_credentials_stay_in_the_clones_own_configuration(machine, source):
    git(source, "remote", "add", "origin", "https://me:hunter2@example.invalid/p.git")
    checkout = machine.prepare(source)
    assert "hunter2" not in repr([checkout, machine.run("inspect", directory=source).result])
    assert "hunter2" in git(top(checkout), "remote", "get-url", "origin")


def test_a_failed_clone_names_no_credentials_and_leaves_nothing(machine):
    machine.environment["GIT_ALLOW_PROTOCOL"] = "file"
    with pytest.raises(WireError, match="could not clone") as raised:
        machine.prepare("https://me:hunter2@example.invalid/p.git")
    assert "hunter2" not in str(raised.value)
    assert sorted(os.listdir(machine.directory)) == ["home", "tmp"]


@pytest.mark.parametrize("shape", ["empty", "detached", "shallow", "worktree", "bare", "url"])
def test_every_shape_of_source_is_cloned_at_its_head(machine, source, tmp_path, shape):
    commit(source, {"second.txt": "2\n"})
    other = url = tmp_path / "other"
    if shape == "empty":
        make_repository(other, {})
    elif shape == "worktree":
        git(source, "worktree", "add", "-b", "side", other, "HEAD~")
    else:
        options = {"shallow": ["--depth=1"], "bare": ["--bare"]}.get(shape, [])
        git(tmp_path, "clone", *options, f"file://{source}", other)
    if shape == "detached":
        git(other, "checkout", "--detach")
        commit(other, {"third.txt": "3\n"})
    clone = top(machine.prepare(f"file://{url}" if shape == "url" else url))
    for question in (["rev-parse", "-q", "--verify", "HEAD"], ["branch", "--show-current"]):
        assert git(clone, *question, check=False) == git(other, *question, check=False)
    assert git(clone, "status", "--short") == ""
    git(clone, "fsck")


@pytest.mark.parametrize("scheme", ["", "file://"])
def test_submodules_are_checked_out(machine, source, tmp_path, scheme):
    write(machine.home, {".gitconfig": '[protocol "file"]\nallow = always\n'})
    library = make_repository(tmp_path / "library", {"lib.py": "lib\n"})
    git(source, "submodule", "add", library, "vendor/lib")
    git(source, "commit", "-m", "Add the library")
    clone = top(machine.prepare(f"{scheme}{source}"))
    shutil.rmtree(source)
    assert (clone / "vendor/lib/lib.py").read_text() == "lib\n"
    assert git(clone, "submodule", "status").startswith(" ")
    assert git(clone, "status", "--short") == ""


def test_at_detaches_or_starts_a_branch_without_an_upstream(machine, source):
    first = git(source, "rev-parse", "HEAD")
    commit(source, {"later.txt": "later\n"})
    detached = machine.prepare(source, at=first.upper())
    assert status(top(detached)) == f"# branch.oid {first}\n# branch.head (detached)"
    assert detached["repositories"][0]["base"] == first
    named = top(machine.prepare(source, root="other", at=first, branch="town/run"))
    assert status(named) == f"# branch.oid {first}\n# branch.head town/run"


def test_at_is_fetched_from_origin_when_the_source_lacks_it(machine, source, tmp_path):
    git(tmp_path, "clone", source, "work")
    later = commit(source, {"later.txt": "later\n"})
    assert git(top(machine.prepare(tmp_path / "work", at=later)), "rev-parse", "HEAD") == later


def test_base_moves_only_a_project_directorys_checkout(machine, source):
    first = git(source, "rev-parse", "HEAD")
    git(source, "tag", "-a", "v1", "-m", "One")
    git(source, "branch", "old")
    second = commit(source, {"later.txt": "later\n"})
    selections = [
        ({"base": "v1"}, second),
        ({"base": "origin/old"}, second),
        ({"base": "HEAD~", "start_at_base": True}, first),
        ({"branch": "old"}, first),
    ]
    for number, (fields, head) in enumerate(selections):
        checkout = machine.prepare(source, root=f"root{number}", **fields)
        assert checkout["repositories"][0]["base"] == first
        assert git(top(checkout), "rev-parse", "HEAD") == head


def test_no_later_history_holds_only_at_base_and_their_ancestors(machine, source):
    git(source, "checkout", "-b", "side")
    base = commit(source, {"side.txt": "side\n"})
    git(source, "checkout", "main")
    at = commit(source, {"at.txt": "at\n"})
    git(source, "tag", "v1")
    later = commit(source, {"later.txt": "later\n"})
    clone = top(machine.prepare(source, at=at, base=base, branch="review", no_later_history=True))
    refs = git(clone, "for-each-ref", "--format=%(refname) %(objectname)")
    assert refs == f"refs/heads/review {at}\nrefs/mj/base {base}"
    assert git(clone, "remote") == ""
    assert later not in git(clone, "cat-file", "--batch-check", "--batch-all-objects")
    assert git(clone, "rev-list", "--count", "--all") == "3"


@pytest.mark.parametrize(
    ("fields", "code", "message"),
    [
        ({"at": "main"}, "invalid", "full commit id"),
        ({"at": "1" * 40}, "refused", "not available"),
        ({"at": "1" * 40, "branch": "main"}, "refused", "already exists"),
        ({"at": "1" * 40, "in_place": "/"}, "invalid", "in place"),
        ({"no_later_history": True}, "invalid", "needs `at`"),
        ({"no_later_history": True, "at": "1" * 40, "base": "main"}, "invalid", "full commit"),
        ({"branch": "missing"}, "refused", "no branch named missing"),
        ({"branch": "--orphan"}, "invalid", "not a valid branch name"),
        ({"base": "--all"}, "refused", "names no commit"),
        ({"subdirectory": "../out"}, "invalid", "relative"),
        ({"copy": ["../secret"]}, "invalid", "relative"),
    ],
)
def test_a_bad_selection_is_refused_and_leaves_nothing(machine, source, fields, code, message):
    with pytest.raises(WireError, match=message) as raised:
        machine.prepare(source, **fields)
    assert raised.value.code == code
    assert sorted(os.listdir(machine.directory)) == ["home", "tmp"]


def test_a_missing_required_filter_is_a_clear_failure(machine, source):
    commit(source, {".gitattributes": "*.bin filter=lfs\n", "big.bin": "pointer\n"})
    notices = machine.run("prepare", **machine.selection(source, root="plain")).result["notices"]
    assert "pointers" in notices[0]
    write(machine.home, {".gitconfig": '[filter "lfs"]\nrequired\nsmudge = absent-lfs %f\n'})
    with pytest.raises(WireError, match=r"big\.bin: smudge filter lfs failed"):
        machine.prepare(source)
    assert not (machine.directory / "checkout").exists()


def test_dirty_brings_every_kind_of_uncommitted_change(machine, source):
    write(source, {"README.md": "staged\n", "added.txt": "added\n", "intended.txt": "soon\n"})
    git(source, "add", "README.md", "added.txt")
    git(source, "add", "-N", "intended.txt")
    shutil.rmtree(source / "src")
    write(source, {"README.md": "unstaged\n", "src": b"\0now a file"})
    (source / "link").symlink_to("/nowhere")
    clone = top(machine.prepare(source, dirty=True))
    assert contents(clone) == contents(source)
    assert git(clone, "status", "--short") == git(source, "status", "--short")
    assert git(clone, "show", ":README.md") == "staged"


def test_chosen_files_are_copied_in_and_stay_ignored(machine, source):
    write(source, {".env": "KEY=1\n", "certs/a [1].pem": "pem\n", "other.log": "no\n"})
    selection = machine.selection(source, copy=[".env", "certs/", "absent"])
    result = machine.run("prepare", **selection).result
    clone = top(result["checkout"])
    assert contents(source).keys() - contents(clone).keys() == {"other.log"}
    assert git(clone, "status", "--short") == ""
    assert "absent" in result["notices"][-1]


def test_in_place_uses_the_directory_as_it_is(machine, source):
    before = contents(source, with_git=True)
    checkout = machine.prepare(in_place=source / "src")
    assert (checkout["cwd"], checkout["managed"]) == (str(source / "src"), False)
    assert top(checkout) == source
    assert contents(source, with_git=True) == before
    assert machine.prepare(in_place=machine.home)["repositories"] == []


def test_attempts_that_overlap_agree_and_sweep_up_after_a_killed_one(machine, source):
    write(machine.directory, {".checkout.partial-killed/project/half": "written"})
    with ThreadPoolExecutor() as pool:
        first, *others = pool.map(lambda _: machine.prepare(source), range(3))
    assert others == [first, first]
    assert sorted(os.listdir(machine.directory)) == ["checkout", "home", "tmp"]


def test_a_repeat_never_overwrites_work(machine, source):
    clone = top(machine.prepare(source))
    with pytest.raises(WireError, match="already holds"):
        machine.prepare(source, branch="main")
    write(clone, {"work.txt": "hours\n"})
    with pytest.raises(WireError, match="has changed"):
        machine.prepare(source)
    assert (clone / "work.txt").exists()


def test_inherited_git_variables_steer_nothing(machine, source, tmp_path):
    decoy = make_repository(tmp_path / "decoy")
    before = contents(decoy, with_git=True)
    machine.environment |= {
        "GIT_DIR": str(decoy / ".git"),
        "GIT_WORK_TREE": str(decoy),
        "GIT_INDEX_FILE": str(decoy / ".git/index"),
    }
    assert contents(top(machine.prepare(source))) == contents(source)
    assert contents(decoy, with_git=True) == before


def test_inspect_describes_a_directory_without_refreshing_its_index(machine, source):
    os.utime(source / "README.md", (1, 1))
    before = contents(source, with_git=True)
    described = {"directory": str(source / "src"), "repository": str(source), "origin": None}
    described |= {"dirty": False, "secret_filters": [], "files": {}}
    assert machine.run("inspect", directory=source / "src").result == described
    assert contents(source, with_git=True) == before
    write(source, {"new.txt": ""})
    assert machine.run("inspect", directory=source).result["dirty"]
    assert machine.run("inspect", directory=machine.home).result["repository"] is None
    for path in (source / "absent", source / "README.md"):
        with pytest.raises(WireError) as raised:
            machine.run("inspect", directory=path)
        assert raised.value.code == "invalid"


def test_remove_takes_read_only_directories_and_follows_no_link(machine, source):
    root = Path(machine.prepare(source)["root"])
    (root / "project/out").symlink_to(source)
    (root / "project/src").chmod(0o500)
    write(machine.directory, {".checkout.partial-killed/half": "written"})
    before = contents(source, with_git=True)
    for _ in range(2):
        machine.run("remove", directory=root)
    assert sorted(os.listdir(machine.directory)) == ["home", "tmp"]
    assert contents(source, with_git=True) == before
