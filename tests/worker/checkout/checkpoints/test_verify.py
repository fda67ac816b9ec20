import hashlib
import json
import os
import resource
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from mjolnir.protocol.frames import WireError
from tests.support.repositories import CheckpointJobs, commit, contents, git, git_state, top, write


class Forgery:
    """Rewrites the saved archive, as a target that cannot be trusted might have written it."""

    def __init__(self, keeper):
        self.path = keeper.saved
        with zipfile.ZipFile(self.path) as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}
        self.manifest = json.loads(self.members["manifest.json"])
        self.state = self.manifest["repositories"][0]

    def file(self, path, content=b"forged\n"):
        if isinstance(content, bytes):
            name = hashlib.sha256(content).hexdigest()
            self.members[name] = content
            content = {"name": name, "size": len(content), "sha256": name}
        return {"path": path, "mode": 0o755, "modified_ns": 0, "content": content}

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.members["manifest.json"] = json.dumps(self.manifest)
        with zipfile.ZipFile(self.path, "w") as archive:
            for name, content in self.members.items():
                archive.writestr(name, content)


def assert_rejected(keeper, checkout, match=None):
    with pytest.raises(WireError, match=match):
        keeper.on_checkpoint("verify")
    with pytest.raises(WireError):
        keeper.on_checkpoint("restore", checkout=checkout, root=keeper.directory / "restored")
    assert not [name for name in os.listdir(keeper.directory) if "restored" in name]


def test_a_checkpoint_is_thin_and_history_is_sent_once(keeper, machine, source):
    commit(source, {f"noise/{number}": os.urandom(2000) for number in range(300)})
    checkout = machine.prepare(source)
    commit(top(checkout), {"work.txt": "work\n"})
    assert keeper.checkpoint(checkout) > 600_000
    assert keeper.saved.stat().st_size < 4000
    assert keeper.checkpoint(checkout) == 0
    commit(source, {"later.txt": "later\n"})
    assert 0 < keeper.checkpoint(machine.prepare(source, root="second")) < 2000


@pytest.mark.slow
def test_sessions_share_a_store_at_the_same_time(archive, machine, source, tmp_path):
    def session(number):
        keeper = CheckpointJobs(archive, tmp_path / f"daemon{number}", machine)
        keeper.store = tmp_path / "shared"
        checkout = machine.prepare(source, root=f"root{number}")
        keeper.checkpoint(checkout)
        return contents(top(keeper.restore(checkout, f"restored{number}")["checkout"]))

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(session, range(3))) == [contents(source)] * 3


def test_a_shallow_sessions_history_does_not_pass_for_a_whole_one(
    keeper, machine, source, tmp_path
):
    commit(source, {"second.txt": "2\n"})
    git(tmp_path, "clone", "--depth=1", f"file://{source}", "shallow")
    keeper.checkpoint(machine.prepare(tmp_path / "shallow", root="first"))
    assert keeper.checkpoint(machine.prepare(source)) > 0


def test_a_rewritten_source_loses_nothing(keeper, source, checkout):
    keeper.checkpoint(checkout)
    git(source, "commit", "--amend", "-m", "Rewritten")
    git(source, "reflog", "expire", "--expire=now", "--all")
    git(source, "gc", "--prune=now")
    assert git_state(top(keeper.restore(checkout)["checkout"])) == git_state(top(checkout))


@pytest.mark.slow
def test_a_store_that_has_lost_history_fails_once_and_is_filled_again(keeper, checkout):
    keeper.checkpoint(checkout)
    git(keeper.store / "sha1.git", "gc", "--prune=now", check=False)
    keeper.on_checkpoint("verify")
    for pack in keeper.store.glob("*/objects/pack/*"):
        pack.unlink()
    assert_rejected(keeper, checkout, "incomplete")
    assert keeper.checkpoint(checkout) > 0


def test_history_that_arrives_cut_short_is_not_stored(keeper, machine, checkout):
    keeper.saved.write_bytes(machine.run("capture", checkout=checkout).data)
    wants = keeper.on_checkpoint("store_lacks")["wants"]
    path = keeper.directory / "history"
    path.write_bytes(machine.run("store_send", checkout=checkout, wants=wants).data[:-30])
    with pytest.raises(WireError, match="ended before"):
        keeper.run("store_add", store=keeper.store, wants=wants, path=path)
    assert keeper.on_checkpoint("store_lacks")["wants"] == wants


@pytest.mark.slow
def test_a_corrupt_archive_is_rejected(keeper, checkout):
    noise = os.urandom(5000)
    write(top(checkout), {"noise": noise})
    keeper.checkpoint(checkout)
    with pytest.raises(WireError, match="hash that its target reported"):
        keeper.on_checkpoint("verify", sha256="0" * 64)
    whole = keeper.saved.read_bytes()
    for damaged in (b"", whole[:-100], whole[200:], whole.replace(noise[:8], bytes(8))):
        keeper.saved.write_bytes(damaged)
        assert_rejected(keeper, checkout, "damaged")
    keeper.saved.write_bytes(whole)
    with Forgery(keeper) as forgery:
        forgery.members[forgery.state["files"][0]["content"]["name"]] = bytes(5000)
    assert_rejected(keeper, checkout, "does not match its hash")
    with Forgery(keeper) as forgery:
        forgery.manifest["version"] = 3
    assert_rejected(keeper, checkout, "format 3")


def test_an_archive_that_reaches_outside_is_rejected_and_writes_nothing(keeper, checkout, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    keeper.checkpoint(checkout)
    honest = keeper.saved.read_bytes()
    forgeries = [
        lambda f: {"files": [f.file("../../../outside/x")]},
        lambda f: {"files": [f.file(f"{outside}/x")]},
        lambda f: {"files": [f.file(".git/hooks/post-checkout")]},
        lambda f: {"files": [f.file("src/.G\u200cIT/config")]},
        lambda f: {"files": [f.file("link", str(outside)), f.file("link/x")]},
        lambda f: {"files": [f.file("link", f"{outside}/x"), f.file("link")]},
        lambda f: {"files": [f.file("link", ".git"), f.file("link/hooks/x")]},
        lambda f: {"git_files": [f.file("config")]},
        lambda f: {"git_files": [f.file("hooks/post-checkout")]},
        lambda f: {"git_files": [f.file("rebase-merge/..")]},
        lambda f: {"git_files": [f.file("MERGE_MSG", f"{outside}/x")]},
        lambda f: {"refs": {"refs/../config": f.state["head"]}},
        lambda f: {"upstreams": {"main": [str(outside), "refs/heads/main"]}},
        lambda f: {"remotes": [["remote.origin.url", "ext::sh -c true"]]},
        lambda f: {"remotes": [["remote.origin.uploadpack", "true"]]},
        lambda f: {"path": "../../outside"},
        lambda f: {"head": "--all"},
        lambda f: {"head": "1" * 40},
        lambda f: {"files": None},
    ]
    for forge in forgeries:
        keeper.saved.write_bytes(honest)
        with Forgery(keeper) as forgery:
            forgery.state.update(forge(forgery))
        assert_rejected(keeper, checkout)
        assert os.listdir(outside) == []


def test_ignored_files_and_directory_modes_reach_nothing_outside(keeper, checkout, tmp_path):
    (outside := tmp_path / "outside").mkdir(mode=0o700)
    (top(checkout) / "link").symlink_to(outside)
    keeper.checkpoint(checkout)
    honest = keeper.saved.read_bytes()
    for forge in (
        lambda f: {"ignored": [f.file("project/link/x")]},
        lambda f: {"ignored": [f.file("project/.git/hooks/x")]},
        lambda f: {"directories": {"project/link": 0o777}},
    ):
        keeper.saved.write_bytes(honest)
        with Forgery(keeper) as forgery:
            forgery.manifest.update(forge(forgery))
        assert_rejected(keeper, checkout)
    assert (os.listdir(outside), outside.stat().st_mode & 0o777) == ([], 0o700)


def test_a_commit_that_holds_a_git_directory_is_rejected(keeper, checkout):
    clone = top(checkout)
    inner = git(clone, "rev-parse", "HEAD:src")
    tree = git(clone, "mktree", feed=f"040000 tree {inner}\t.git\n".encode())
    forged = git(clone, "commit-tree", "-m", "Forged", tree)
    git(clone, "branch", "forged", forged)
    keeper.checkpoint(checkout)
    with Forgery(keeper) as forgery:
        forgery.state.update(head=forged, branch="forged")
    assert_rejected(keeper, checkout, "its commit holds")


def test_a_restored_rebase_runs_no_program(keeper, checkout, tmp_path):
    clone, mark = top(checkout), tmp_path / "ran"
    commit(clone, {"work.txt": "work\n"})
    git(clone, "rebase", "--exec=false", f"--exec=touch {mark}", "HEAD~", check=False)
    write(clone, {".git/rebase-merge/strategy": "mine\n"})
    keeper.checkpoint(checkout)
    result = keeper.restore(checkout)
    restored = top(result["checkout"])
    assert (restored / ".git/rebase-merge/strategy").read_text() == "recursive\n"
    git(restored, "rebase", "--continue")
    assert (mark.exists(), git(restored, "branch", "--show-current")) == (False, "main")
    assert "git-rebase-todo" in result["notices"][0]


@pytest.mark.slow
def test_a_full_disk_fails_the_job_and_leaves_nothing_behind(keeper, checkout, tmp_path):
    """A limit on file size makes writes fail part way, as a full disk does."""
    commit(top(checkout), {"committed": os.urandom(2**20)})
    write(top(checkout), {"untracked": os.urandom(2**21)})
    keeper.checkpoint(checkout)
    before = contents(tmp_path, with_git=True)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for size in (2**19, 3 * 2**19):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        try:
            with pytest.raises(WireError, match=r"File (size limit|too large)") as raised:
                keeper.on_checkpoint("restore", checkout=checkout, root=tmp_path / "restored")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert raised.value.code == "failed"
        assert contents(tmp_path, with_git=True) == before
    shutil.rmtree(checkout["root"])
    assert (top(keeper.restore(checkout)["checkout"]) / "untracked").stat().st_size == 2**21
