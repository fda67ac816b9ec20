"""The install job, with scripts in place of node and npm so that no registry is needed."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from mjolnir.protocol.frames import WireError
from tests.support.jobs import run_job

NPM = """
echo "$@" >>"$LOG"
while [ "$1" != --prefix ]; do shift; done
bin="$2/node_modules/.bin"
mkdir -p "$bin"
echo '#!/usr/bin/env node' >"$bin/codex-acp"
chmod +x "$bin/codex-acp"
"""


class Machine:
    def __init__(self, archive, root):
        self.archive, self.root = archive, root
        self.bin = root / "bin"
        self.bin.mkdir()
        for tool in ("mkdir", "chmod"):
            (self.bin / tool).symlink_to(shutil.which(tool))
        self.program("node", "echo v22.1.0")
        self.program("npm", NPM)

    def program(self, name, script):
        (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / name).chmod(0o755)

    def install(self, kind="codex"):
        environment = {"PATH": str(self.bin), "LOG": str(self.root / "log")}
        request = {"harness": kind, "cache": None, "environment": environment}
        return run_job(self.archive, "install", request, env={"HOME": str(self.root)})

    def installations(self):
        return [path for path in self.root.glob(".cache/mjolnir/harnesses/*") if path.is_dir()]


@pytest.fixture
def machine(archive, tmp_path):
    return Machine(archive, tmp_path)


def test_the_pinned_package_is_installed_once_however_many_ask(machine):
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(machine.install, ["codex"] * 3))
    [executable] = {run.result["executable"] for run in runs}
    assert os.access(executable, os.X_OK)
    assert any("Installing" in text for run in runs for text in run.progress)
    assert machine.install().progress == []
    [call] = (machine.root / "log").read_text().splitlines()
    assert "--ignore-scripts" in call
    assert call.endswith("codex-acp@2.13.0")


def test_a_failed_install_quotes_npm_and_leaves_nothing(machine):
    machine.program("npm", f"{NPM}\necho 'npm error code ENOSPC' >&2; exit 1")
    with pytest.raises(WireError, match="ENOSPC"):
        machine.install()
    assert machine.installations() == []


def test_a_killed_install_is_never_used_and_is_cleared_away(machine):
    machine.program("npm", f"{NPM}\nkill -9 $PPID")
    with pytest.raises(AssertionError, match="without a result"):
        machine.install()
    machine.program("npm", NPM)
    run = machine.install()
    assert run.progress != []
    assert len(machine.installations()) == 1


def test_a_package_without_its_program_is_refused(machine):
    with pytest.raises(WireError, match="opencode-ai has no program for"):
        machine.install("opencode")
    assert machine.installations() == []


@pytest.mark.parametrize("program", ["node", "npm"])
def test_a_missing_tool_is_named(machine, program):
    (machine.bin / program).unlink()
    with pytest.raises(WireError, match=f"Codex needs Node.js 20 or newer, and `{program}` is not"):
        machine.install()


def test_an_old_node_is_named(machine):
    machine.program("node", "echo v18.19.0")
    with pytest.raises(WireError, match=r"20 or newer, but \S+ is v18\.19\.0"):
        machine.install()


def test_node_is_missed_after_the_install_too(machine):
    machine.install()
    (machine.bin / "node").unlink()
    with pytest.raises(WireError, match="`node` is not on PATH"):
        machine.install()


def test_an_agent_without_a_package_is_found_on_path(machine):
    with pytest.raises(WireError, match="`kimi`, which is not on PATH"):
        machine.install("kimi")
    machine.program("kimi", "")
    assert machine.install("kimi").result == {"executable": str(machine.bin / "kimi")}
