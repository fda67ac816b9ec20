import shutil

import pytest

from mjolnir.protocol.frames import WireError
from tests.support.repositories import commit, git, make_repository, top, write


@pytest.mark.parametrize("in_place", [False, True])
def test_a_bundle_holds_the_commits_beyond_the_base(keeper, machine, source, tmp_path, in_place):
    git(tmp_path, "clone", source, "reader")
    checkout = machine.prepare(in_place=source) if in_place else machine.prepare(source)
    head = commit(top(checkout), {"work.txt": "work\n"})
    keeper.checkpoint(checkout)
    shutil.rmtree(checkout["root"])
    output = tmp_path / "work.bundle"
    result = keeper.on_checkpoint("bundle", checkout=checkout, output=output)
    assert result == {
        "uncommitted": 0,
        "repository": "project",
        "head": head,
        "commits": 1,
        "size": output.stat().st_size,
    }
    assert "requires this ref" in git(tmp_path / "reader", "bundle", "verify", output)
    git(tmp_path / "reader", "pull", "--ff-only", output, "main")
    assert git(tmp_path / "reader", "rev-parse", "HEAD") == head


def test_a_bundle_without_a_base_can_be_cloned(keeper, machine, tmp_path):
    checkout = machine.prepare(make_repository(tmp_path / "new", {}))
    head = commit(top(checkout), {"first.txt": "first\n"})
    git(top(checkout), "checkout", "--detach")
    keeper.checkpoint(checkout)
    keeper.on_checkpoint("bundle", checkout=checkout, output=tmp_path / "work.bundle")
    git(tmp_path, "clone", "work.bundle", "copy")
    assert git(tmp_path / "copy", "rev-parse", "HEAD") == head


def test_a_bundle_of_no_commits_is_refused(keeper, checkout, tmp_path):
    write(top(checkout), {"uncommitted.txt": "work\n"})
    keeper.checkpoint(checkout)
    with pytest.raises(WireError, match="no commits") as raised:
        keeper.on_checkpoint("bundle", checkout=checkout, output=tmp_path / "work.bundle")
    assert raised.value.code == "refused"
