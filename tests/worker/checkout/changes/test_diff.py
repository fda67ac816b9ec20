import os
from pathlib import Path

import pytest

from mjolnir.protocol.frames import WireError
from tests.support.repositories import commit, contents, git, make_repository, top, write


def test_the_patch_holds_all_the_work_whatever_the_users_settings(machine, source):
    settings = "[diff]\nnoprefix\nexternal = false\ncontext = 0\n[color]\nui = always\n"
    write(machine.home, {".gitconfig": settings})
    machine.environment |= {"GIT_EXTERNAL_DIFF": "false", "GIT_DIFF_OPTS": "-u0"}
    checkout = machine.prepare(source)
    clone = top(checkout)
    git(clone, "mv", "README.md", "READ ME")
    head = commit(clone, {"committed.txt": "c\n"})
    new = {"-rf": "x", "empty": "", "b.bin": b"\0\xff" * 99, "tab\t\udcff": "odd\n"}
    write(clone, {**new, "src/app.py": "one\n2\n"})
    (clone / "-rf").chmod(0o755)
    (clone / "link").symlink_to("src")
    expected = contents(clone)
    write(clone, {"ignored.log": "noise\n"})
    run = machine.run("diff", checkout=checkout)
    base = git(source, "rev-parse", "HEAD")
    assert run.result == {"base": base, "head": head, "head_descends_from_base": True}
    git(source, "apply", feed=run.data)
    assert contents(source) == expected


def test_in_place_nothing_is_written(machine, source):
    checkout = machine.prepare(in_place=source)
    write(source, {"new.txt": "new\n"})
    os.utime(source / "README.md", (1, 1))
    before = contents(source, with_git=True)
    patch = machine.run("diff", checkout=checkout).data
    assert b"+new\n" in patch
    assert b"README" not in patch
    assert contents(source, with_git=True) == before
    assert os.listdir(machine.temporary) == []


def test_another_base_can_be_named_and_rewritten_history_is_reported(machine, source):
    checkout = machine.prepare(source)
    git(top(checkout), "commit", "--amend", "-m", "Rewritten")
    commit(top(checkout), {"last.txt": "last\n"})
    assert not machine.run("diff", checkout=checkout).result["head_descends_from_base"]
    assert machine.run("diff", checkout=checkout, base="HEAD").data == b""
    assert machine.run("diff", checkout=checkout, base="HEAD~").result["head_descends_from_base"]


@pytest.mark.parametrize("base", ["absent", "--output=x", "HEAD^{tree}", "HEAD..HEAD", "a\0b"])
def test_an_unknown_base_is_refused(machine, source, base):
    with pytest.raises(WireError, match="names no commit") as raised:
        machine.run("diff", checkout=machine.prepare(in_place=source), base=base)
    assert raised.value.code == "refused"


def test_a_repository_without_commits_is_compared_with_nothing(machine, tmp_path):
    checkout = machine.prepare(make_repository(tmp_path / "new", {}))
    write(top(checkout), {"first.txt": "first\n"})
    assert b"+first\n" in machine.run("diff", checkout=checkout).data


def test_a_conflicted_file_is_shown_as_it_stands(machine, source):
    checkout = machine.prepare(source)
    commit(source, {"README.md": "theirs\n"})
    commit(top(checkout), {"README.md": "ours\n"})
    git(top(checkout), "pull", "--no-rebase", check=False)
    assert b"+<<<<<<< HEAD\n+ours\n" in machine.run("diff", checkout=checkout).data


def test_a_bundles_other_repositories_follow_as_siblings(machine, source, tmp_path):
    other = make_repository(tmp_path / "other")
    checkout = machine.prepare(source, other)
    write(checkout["root"], {"project/a.txt": "a\n", "other/b.txt": "b\n"})
    git(source, "apply", "--unsafe-paths", feed=machine.run("diff", checkout=checkout).data)
    assert contents(other) == contents(Path(checkout["root"], "other"))
    assert contents(source) == contents(top(checkout))
    assert b"+++ b/b.txt" in machine.run("diff", checkout=checkout, repository="other").data


def test_work_in_submodules_and_nested_repositories_is_shown(machine, source, tmp_path):
    git(source, "submodule", "add", make_repository(tmp_path / "library"), "lib")
    git(source, "commit", "-m", "Add the library")
    checkout = machine.prepare(source)
    clone = top(checkout)
    commit(clone / "lib", {"README.md": "patched\n"})
    write(clone, {"lib/new.txt": "new\n"})
    make_repository(clone / "untracked")
    make_repository(clone / "added")
    git(clone, "add", "added")
    git(source, "apply", feed=machine.run("diff", checkout=checkout).data)
    assert contents(source) == contents(clone)


@pytest.mark.slow
@pytest.mark.parametrize("how", ["--rebase", "--no-rebase"])
def test_own_work_leaves_out_the_base_branchs_commits(keeper, machine, source, tmp_path, how):
    def changed(checkout, **request):
        patch = machine.run("diff", checkout=checkout, **request).data
        return [
            line.split("\t")[2] for line in git("/", "apply", "--numstat", feed=patch).split("\n")
        ]

    git(tmp_path, "clone", source, "work")
    commit(tmp_path / "work", {"unpushed.txt": "the user's\n"})
    checkout = machine.prepare(tmp_path / "work")
    commit(top(checkout), {"own.txt": "own\n"})
    commit(source, {"main.txt": "main\n"})
    git(top(checkout), "pull", how)
    assert changed(checkout) == ["main.txt", "own.txt"]
    assert changed(checkout, own_work=True) == ["own.txt"]
    start = checkout["repositories"][0]["start"]
    assert changed(checkout, own_work=True, base=start) == ["main.txt", "own.txt"]
    git(source, "checkout", "--detach")
    git(top(checkout), "push", "origin", "HEAD:main")
    keeper.checkpoint(checkout)
    assert changed(keeper.restore(checkout)["checkout"], own_work=True) == ["own.txt"]
