"""On a Mac's disk, `a` and `A` are one name, and so are the two ways to write `é`."""

import os

import pytest

from mjolnir.protocol.frames import WireError
from mjolnir.worker.checkout.changes.transaction import Replacement
from tests.support.folding_disk import folding_disk
from tests.support.repositories import (
    CheckpointJobs,
    Machine,
    commit,
    contents,
    git,
    make_repository,
    status,
    top,
    write,
)

TWINS = {"xt_MARK.h": "upper\n", "xt_mark.h": "lower\n"}


@pytest.fixture
def disk(tmp_path):
    with folding_disk(tmp_path) as disk:
        yield disk


@pytest.fixture
def mac(archive, tmp_path, disk):
    """Its checkouts are on the disk."""
    mac = Machine(archive, tmp_path / "mac")
    mac.directory = disk
    return mac


def apply(keeper, checkout, source, mode="changes"):
    keeper.checkpoint(checkout)
    return keeper.on_checkpoint("apply", checkout=checkout, directory=source, mode=mode)


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["changes", "commits"])
def test_a_change_of_case_is_applied(machine, keeper, disk, mode):
    source = make_repository(disk / "project", {"readme.md": "one\n", "ui/a": "a\n"})
    checkout = machine.prepare(source)
    git(top(checkout), "mv", "readme.md", "README.md")
    git(top(checkout), "mv", "ui", "UI")
    commit(top(checkout), {"README.md": "two\n"})
    apply(keeper, checkout, source, mode)
    assert contents(source) == contents(top(checkout))


@pytest.mark.slow
@pytest.mark.parametrize("added", [TWINS, {"README.MD": "other\n"}])
def test_work_that_needs_both_names_is_refused_and_changes_nothing(machine, keeper, disk, added):
    source = make_repository(disk / "project")
    checkout, before = machine.prepare(source), contents(source)
    write(top(checkout), added)
    with pytest.raises(WireError, match=r"cannot hold both|conflicts with your own"):
        apply(keeper, checkout, source)
    assert contents(source) == before


def test_a_change_of_case_that_is_cut_short_is_undone(disk):
    source = make_repository(disk / "project", {"readme.md": "old\n"})
    before, change = contents(source), Replacement(str(source), str(disk / "aside"))
    write(change.new, {"README.md": "new\n"})
    os.mkdir(change.old)
    steps = change.plan(["README.md", "readme.md"])
    change.carry_out(steps)
    assert list(contents(source)) == ["README.md"]
    assert (change.undo(steps), contents(source)) == ([], before)


@pytest.mark.slow
def test_a_project_with_both_names_is_suspended_and_resumed(archive, tmp_path, mac):
    keeper = CheckpointJobs(archive, tmp_path / "daemon", mac)
    checkout = mac.prepare(make_repository(tmp_path / "project", TWINS))
    write(top(checkout), {"work": "of the agent\n"})
    keeper.checkpoint(checkout)
    restored = top(keeper.restore(checkout)["checkout"])
    assert status(restored) == status(top(checkout))
    assert sorted(contents(restored).values()) == sorted(contents(top(checkout)).values())


@pytest.mark.slow
def test_changed_files_with_both_names_do_not_move_to_a_mac(keeper, checkout, mac):
    write(top(checkout), TWINS)
    keeper.checkpoint(checkout)
    keeper.target = mac
    with pytest.raises(WireError, match="cannot hold both"):
        keeper.restore(checkout)
    assert not os.path.exists(mac.directory / "restored")
