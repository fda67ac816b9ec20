"""`mj prompt` from start to exit, against a Python that only imports what any such CLI needs."""

import subprocess
import sys
from functools import partial

from benchmarks.harness import interleaved, ratio
from tests.support.daemon import SCRIPTS

ROUNDS = 40


def run(bench):
    daemon, session = bench.daemon, bench.session()
    command = partial(
        subprocess.run, env=daemon.env, cwd=daemon.home, capture_output=True, check=True
    )
    imports, prompt = interleaved(
        ROUNDS,
        partial(command, [sys.executable, "-c", "import click, json, socket"]),
        partial(command, [SCRIPTS / "mj", "prompt", "--session", session.id, "say: hello"]),
    )
    yield ratio("mj prompt", prompt, imports, at_most=2)
