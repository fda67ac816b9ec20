"""Run sessions under random faults, and then check what happened.

It needs Linux, `unshare`, OpenSSH's client and server, and Podman, and exits 77 without them.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.soak import checker
from tests.soak.rounds import Plan, soak
from tests.soak.world import TARGETS

# As automake and others read it.
CANNOT_RUN_HERE = 77


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--sessions", type=int, default=20)
    parser.add_argument("--turns", type=int, default=5000, help="at least this many")
    parser.add_argument("--rounds", type=int, default=10, help="the last half share one daemon")
    parser.add_argument("--faults", type=int, default=300)
    parser.add_argument("--operations", type=int, default=200, help="lifecycle requests")
    parser.add_argument("--targets", nargs="+", choices=TARGETS, default=TARGETS)
    parser.add_argument("--scratch", type=Path, help="a new directory, which is kept")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    return parser.parse_args()


def in_namespaces() -> int:
    """In there it can mount disks and see only its own processes, which all end with it."""
    user = ["--map-current-user", "--keep-caps"] if os.getuid() else []
    unshare = ["unshare", *user, "--mount", "--pid", "--kill-child", "--mount-proc"]
    if subprocess.run(["env", *unshare, "true"]).returncode:
        return CANNOT_RUN_HERE
    # The shell stays as the first process, to reap orphans.
    reaper = ["sh", "-c", '"$@"; exit', "sh"]
    again = [sys.executable, "-m", "tests.soak", "--inside", *sys.argv[1:]]
    return os.execvp("unshare", [*unshare, *reaper, *again])


def main() -> int:
    options = parse()
    if not options.inside:
        return in_namespaces()
    if os.getppid() != 1:
        raise SystemExit("--inside is only for the soak's own process namespace")
    scratch = (options.scratch or Path(tempfile.mkdtemp(prefix="mj-soak-"), "run")).resolve()
    scratch.mkdir()
    print(f"Records are in {scratch / 'records'}", flush=True)
    plan = Plan(**{name: getattr(options, name) for name in Plan.__annotations__})
    try:
        soak(plan, scratch)
    except pytest.skip.Exception as reason:
        print(reason, file=sys.stderr)
        return CANNOT_RUN_HERE
    return checker.main(scratch / "records")


if __name__ == "__main__":
    sys.exit(main())
