import os
import stat

import pytest

from mjolnir.protocol.frames import WireError
from mjolnir.worker.checkout.checkpoints import ignored_files
from mjolnir.worker.checkout.checkpoints.capture import capture
from tests.support.repositories import contents, git, git_state, make_repository, top, write

REBUILT = {"web/node_modules/a.js": "", "env/pyvenv.cfg": "", "out/cache/CACHEDIR.TAG": ""}


def test_ignored_files_and_directory_modes_come_back_and_stay_ignored(keeper, machine, checkout):
    clone = top(checkout)
    write(machine.home, {".config/git/ignore": "out/\ndata/\nnode_modules/\nenv/\nvendor/\n"})
    write(clone, {"out/report.txt": "report", ".env": "KEY=1", "data/dev.sqlite": b"\0"})
    os.utime(clone / "out/report.txt", (1, 1))
    vendored = git_state(make_repository(clone / "vendor/library"))
    (clone / "empty").mkdir()
    modes = {"data": 0o700, "src": 0o555, "empty": 0o2775}
    for path, mode in modes.items():
        (clone / path).chmod(mode)
    expected = contents(clone)
    write(clone, REBUILT)
    keeper.checkpoint(checkout)
    (machine.home / ".config/git/ignore").unlink()
    result = keeper.restore(checkout)
    restored = top(result["checkout"])
    assert contents(restored) == expected
    assert {path: stat.S_IMODE((restored / path).stat().st_mode) for path in modes} == modes
    assert (restored / "out/report.txt").stat().st_mtime == 1
    assert git_state(restored / "vendor/library") == vendored
    assert result["notices"] == [
        "The checkpoint left out directories that a tool rebuilds "
        "(env, out/cache, web/node_modules)."
    ]
    assert git(restored, "status", "--short") == ""
    assert machine.run("diff", checkout=result["checkout"]).data == b""


def test_past_the_limit_the_largest_is_named_and_the_rest_is_saved(keeper, machine, checkout):
    clone = top(checkout)
    write(clone, {"data.log/huge.bin": "", "data.log/dev.sqlite": "small"})
    os.truncate(clone / "data.log/huge.bin", 3 * 2**30)
    with pytest.raises(WireError, match=r"pass 1 GiB .* data.log/huge.bin, 3 GiB\. .*`exclude`"):
        machine.run("capture", checkout=checkout, ignored={"whole": True})
    with pytest.raises(WireError, match=r"README\.md names none"):
        machine.run("capture", checkout=checkout, ignored={"exclude": ["README.md"]})
    for root, rules in {"auto": {}, "chosen": {"whole": True, "exclude": ["**/*.bin"]}}.items():
        keeper.checkpoint(checkout, ignored=rules)
        result = keeper.restore(checkout, root)
        assert os.listdir(top(result["checkout"]) / "data.log") == ["dev.sqlite"]
        assert "data.log/huge.bin" in result["notices"][0]


def test_past_the_limit_on_files_the_fullest_directory_stays_out(checkout, monkeypatch):
    monkeypatch.setattr(ignored_files, "MAX_IGNORED_FILES", 3)
    write(top(checkout), {".env": "", **{f"many.log/{number}": "1" for number in range(3)}})
    assert capture(checkout, None, (), None, len, print, {})["omitted"] == [
        "ignored files past 1 GiB or 3 files (many.log, 1 MiB in 3 files)"
    ]
