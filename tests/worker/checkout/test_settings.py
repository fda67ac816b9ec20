"""Git in a checkout does what it does in the source, and its secrets stay with the source."""

import os
import shutil
import subprocess

import pytest

from mjolnir.protocol.frames import WireError
from tests.support.repositories import commit, contents, git, top, write

needs = {
    name: pytest.mark.skipif(not shutil.which(name), reason=f"needs {name}")
    for name in ("git-crypt", "git-lfs", "ssh-keygen")
}


def hook(path, script):
    write(path.parent, {path.name: f"#!/bin/sh\n{script}\n"})
    path.chmod(0o755)


def resumed(keeper, checkout, **request):
    keeper.checkpoint(checkout)
    return keeper.restore(checkout, **request)["checkout"]


@pytest.fixture
def origin(source, tmp_path):
    git(tmp_path, "clone", "--bare", source, "origin")
    git(source, "remote", "add", "origin", tmp_path / "origin")
    git(source, "push", "-u", "origin", "main")
    return tmp_path / "origin"


@pytest.mark.slow
def test_settings_come_from_every_scope_and_only_harmless_ones_leave(keeper, machine, source):
    settings = f'[pull]\nrebase\n[includeIf "gitdir:{source}/"]\npath = work\n'
    write(machine.home, {".gitconfig": settings, "work": "[merge]\nff = only\n"})
    for header in ("Authorization: hunter2", "X-Second: 2"):
        git(source, "config", "--add", "http.extraHeader", header)
    git(source, "config", "alias.deploy", "!deploy hunter2")
    git(source, "config", "url.https://hunter2@example.invalid/.insteadOf", "work:")
    git(source, "config", "filter.vault.clean", "openssl enc -k hunter2")
    git(source, "config", "commit.gpgSign", "true")
    git(source, "config", "user.password", "hunter2")
    git(source, "config", "alias.get", "-c http.extraHeader=hunter2 pull")
    git(source, "config", "merge.lock.name", "Without its driver, this would stop a merge")
    checkout = machine.prepare(source)
    assert "hunter2" not in repr(checkout)
    for each in (checkout, resumed(keeper, checkout)):
        for key in ("merge.ff", "http.extraHeader", "alias.deploy", "commit.gpgSign"):
            expected = git(source, "config", "--get-all", key, HOME=str(machine.home))
            assert git(top(each), "config", "--get-all", key, HOME=str(machine.home)) == expected
    away = top(keeper.restore(checkout, root="away", away=True)["checkout"])
    assert "hunter2" not in repr(contents(away, with_git=True))
    found = git(away, "config", "--get-regexp", r"^(pull|merge|commit)\.")
    assert found == "pull.rebase true\nmerge.ff only"


@pytest.mark.parametrize("directory", [".git/hooks", ".githooks", ".husky/_"])
def test_the_persons_hooks_guard_a_commit(keeper, machine, source, directory):
    hook(source / directory / "pre-commit", "echo 'not today' >&2; exit 1")
    if directory == ".githooks":
        git(source, "add", directory)
        git(source, "commit", "-m", "Add a hook")
    elif directory == ".husky/_":
        write(source, {".husky/_/.gitignore": "*\n"})
    if directory != ".git/hooks":
        git(source, "config", "core.hooksPath", directory)
    checkout = machine.prepare(source)
    for each in (checkout, resumed(keeper, checkout)):
        assert git(top(each), "status", "--short") == ""
        with pytest.raises(AssertionError, match="not today"):
            commit(top(each), {"work": ""})


@pytest.mark.slow
@pytest.mark.parametrize("job", ["push", "push_saved"])
def test_an_export_runs_the_persons_hook_and_never_the_agents(
    keeper, machine, source, origin, tmp_path, job
):
    git(source, "config", "core.hooksPath", ".githooks")
    refusal = 'read _ new to _; [ $to = refs/heads/fine ] || ! git log -1 --format="No: %s" $new'
    hook(source / ".githooks/pre-push", refusal + " >&2")
    checkout = machine.prepare(source)
    hook(top(checkout) / ".githooks/pre-push", f"touch {tmp_path}/escaped")
    head = commit(top(checkout), {"work": ""}, "Work")
    keeper.checkpoint(checkout)
    request = {"checkout": checkout, "archive": keeper.saved, "store": keeper.store}
    with pytest.raises(WireError, match="No: Work"):
        machine.run(job, branch="guarded", **request)
    machine.run(job, branch="fine", **request)
    assert git(origin, "branch", "--contains", head) == "  fine"
    assert not (tmp_path / "escaped").exists()


def test_a_fork_follows_its_upstream(keeper, machine, source, origin, tmp_path):
    git(tmp_path, "clone", source, "upstream")
    git(source, "remote", "add", "upstream", tmp_path / "upstream")
    theirs = commit(tmp_path / "upstream", {"theirs": ""})
    git(source, "fetch", "upstream")
    git(source, "branch", "--set-upstream-to", "upstream/main")
    checkout = machine.prepare(source)
    for each in (checkout, resumed(keeper, checkout, away=True)):
        assert git(top(each), "status", "-sb") == "## main...upstream/main [behind 1]"
        git(top(each), "pull")
        git(top(each), "checkout", "-b", "work")
        own = commit(top(each), {"own": ""})
        assert machine.run("references", checkout=each, repository=None).result["commits"] == [own]
        assert theirs in repr(machine.run("review_range", checkout=each).result)


@pytest.mark.slow
@needs["git-crypt"]
def test_git_crypt_is_unlocked_here_and_locked_elsewhere(keeper, machine, source, tmp_path):
    git(source, "crypt", "init")
    commit(source, {".gitattributes": "*.key filter=git-crypt\n", "a.key": "hunter2\n"})
    checkout = machine.prepare(source)
    write(top(checkout), {"b.key": "new\n"})
    restored = top(resumed(keeper, checkout))
    assert git(restored, "status", "--short") == "?? b.key"
    commit(restored, {"c.key": "more\n"})
    assert (restored / "a.key").read_text() == "hunter2\n"
    assert git(restored, "cat-file", "blob", "HEAD:c.key").startswith("\0GITCRYPT")
    keeper.on_checkpoint("apply", checkout=checkout, directory=source, mode="changes")
    assert (source / "b.key").read_text() == "new\n"

    paths = {"store": keeper.store, "output": tmp_path / "parcel"}
    with pytest.raises(WireError, match=r"b\.key are not encrypted"):
        keeper.run("pack", **keeper.selection(source, dirty=True), **paths)
    packed = keeper.run("pack", **keeper.selection(source), **paths).result["checkout"]
    multipart, root = paths["output"].read_bytes(), machine.directory / "away"
    away = machine.run("restore", multipart, checkout=packed, root=root, away=True).result[
        "checkout"
    ]
    for each in (away, resumed(keeper, away, root="home")):
        assert (top(each) / "a.key").read_bytes().startswith(b"\0GITCRYPT")
        assert not (top(each) / ".git/git-crypt").exists()
        os.utime(top(each) / "a.key", (1, 1))
        assert git(top(each), "status", "--short") == ""


@pytest.mark.slow
@needs["git-lfs"]
def test_an_export_uploads_lfs_objects_without_a_hook(machine, source, origin):
    git(source, "lfs", "install", "--local", "--skip-repo")
    commit(source, {".gitattributes": "*.bin filter=lfs\n", "old.bin": "old\n"})
    clone = top(checkout := machine.prepare(source))
    assert (clone / "old.bin").read_text() == "old\n"
    commit(clone, {"new.bin": "new\n"})
    machine.run("push", checkout=checkout, branch="work")
    assert {path.read_text() for path in origin.glob("lfs/objects/*/*/*")} == {"old\n", "new\n"}


@needs["ssh-keygen"]
def test_a_commit_that_apply_makes_is_signed_as_the_persons_are(keeper, source, checkout, tmp_path):
    commit(top(checkout), {"theirs": ""})
    keeper.checkpoint(checkout)
    commit(source, {"mine": ""})
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    user = f"[user]\nname = Me\nemail = me@example.org\nsigningKey = {tmp_path}/key\n"
    write(keeper.home, {".gitconfig": user + "[gpg]\nformat = ssh\n[commit]\ngpgSign\n"})
    keeper.on_checkpoint("apply", checkout=checkout, directory=source, mode="commits")
    assert "SSH SIGNATURE" in git(source, "cat-file", "commit", "HEAD")
