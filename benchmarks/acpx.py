"""`mj` against acpx, a CLI that keeps one owner process for each session. It needs Node.js 22."""

import itertools
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from functools import partial

import psutil
import pytest

from benchmarks.harness import Figure, interleaved, megabytes, ratio
from benchmarks.peers import program
from tests.support.daemon import SCRIPTED_AGENT
from tests.support.processes import processes_under

PEER = "acpx@0.19.1"
PROMPT = "say: hello"
ROUNDS = 9


def run(bench):
    daemon, acpx = bench.daemon, Acpx(bench)

    def mj(*arguments):
        done = daemon.mj(*arguments, PROMPT, cwd=bench.project)
        assert (done.returncode, "hello" in done.stdout) == (0, True), done

    try:
        before = megabytes(psutil.Process(daemon.pid))
        session, name = bench.session(), acpx.new_session()
        prompts = partial(mj, "prompt", "--session", session.id), partial(acpx.prompt, name)
        yield ratio("mj prompt", *interleaved(ROUNDS, *prompts), at_most=1 / 10)

        firsts = interleaved(
            ROUNDS,
            partial(mj, "run", "--profile", "scripted"),
            lambda: acpx.prompt(acpx.new_session()),
        )
        yield ratio("a new session and its first turn", *firsts, at_most=1 / 12)

        owners = acpx.owners()
        theirs = sum(map(megabytes, owners)) / len(owners)
        share = (megabytes(psutil.Process(daemon.pid)) - before) / len(owners)
        ours = megabytes(session.worker) + share
        detail = f"{ours:.1f} MB / {theirs:.1f} MB"
        yield Figure("memory for each session", ours / theirs, "x", 1 / 6, detail)
    finally:
        acpx.close()


class Acpx:
    def __init__(self, bench):
        node = shutil.which("node")
        version = subprocess.check_output([node, "-p", "process.versions.node"], text=True)
        if tuple(map(int, version.split("."))) < (22, 13):
            pytest.skip("it needs Node.js 22.13 or later")
        self._program = program(PEER, ".bin/acpx").resolve()
        agent = shlex.join([sys.executable, str(SCRIPTED_AGENT)])
        self._argv = [node, self._program, "--agent", agent]
        self._directory = bench.project
        self._home = bench.project.with_name("acpx-home")
        self._home.mkdir()
        self._names = (f"session-{number}" for number in itertools.count())

    def new_session(self):
        self._run("sessions", "new", "--name", name := next(self._names))
        return name

    def prompt(self, name):
        said = self._run("--approve-all", "--format", "quiet", "prompt", "-s", name, PROMPT)
        assert "hello" in said, said

    def owners(self):
        return [each for each in self._processes() if str(self._program) in each.cmdline()]

    def close(self):
        for process in self._processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def _processes(self):
        started_here = processes_under(self._directory)
        return [each for each in started_here if each.environ().get("HOME") == str(self._home)]

    def _run(self, *arguments):
        environment = {"HOME": str(self._home), "PATH": "/usr/bin:/bin"}
        return subprocess.check_output(
            [*self._argv, *arguments],
            env=environment,
            cwd=self._directory,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            text=True,
        )
