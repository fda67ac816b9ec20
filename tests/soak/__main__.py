"""Aim faults at running sessions, and then check what happened.

SIGTERM or Ctrl-C makes it settle, check and report early. It needs Linux, `unshare`, a C compiler,
and OpenSSH's client and server, and exits 77 without them.
"""

import argparse
import os
import resource
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from threading import Event, Thread

import pytest

from tests.soak import checker
from tests.soak.rounds import Plan, soak
from tests.soak.script import ACTIVITIES, FAULTS
from tests.soak.world import TARGETS

# As automake and others read it.
CANNOT_RUN_HERE = 77
ROOT = Path(__file__).parents[2]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--sessions", type=int, default=6)
    parser.add_argument("--faults", type=int, default=1000, help="go on until so many have hit")
    parser.add_argument("--aims", type=int, default=10, help="at each session in a round")
    parser.add_argument("--targets", nargs="+", choices=TARGETS, default=TARGETS[:3])
    parser.add_argument("--activities", nargs="+", choices=ACTIVITIES, default=[*ACTIVITIES])
    parser.add_argument("--kinds", nargs="+", choices=FAULTS, default=[*FAULTS])
    parser.add_argument("--only", metavar="NAME", help="replay one session alone, such as s3")
    parser.add_argument("--product", default=str(ROOT), help="the directory that holds mjolnir/")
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
    # The end of its input asks it to finish, so it also does if this process is killed.
    run = subprocess.Popen(
        [*unshare, *reaper, *again], stdin=subprocess.PIPE, start_new_session=True
    )
    for each in (signal.SIGTERM, signal.SIGINT):
        signal.signal(each, lambda *_: run.stdin.close())
    status = run.wait()
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{used.ru_utime + used.ru_stime:.0f} CPU seconds")
    return status


def main() -> int:
    options = parse()
    if not options.inside:
        return in_namespaces()
    if os.getppid() != 1:
        raise SystemExit("--inside is only for the soak's own process namespace")
    scratch = (options.scratch or Path(tempfile.mkdtemp(prefix="mj-soak-"), "run")).resolve()
    scratch.mkdir()
    print(f"Seed {options.seed}. Records are in {scratch / 'records'}", flush=True)
    plan = Plan(**{name: getattr(options, name) for name in Plan.__annotations__})
    is_ending = Event()
    Thread(target=lambda: os.read(0, 1) or is_ending.set(), daemon=True).start()
    try:
        soak(plan, scratch, is_ending)
    except pytest.skip.Exception as reason:
        print(reason, file=sys.stderr)
        return CANNOT_RUN_HERE
    return checker.main(scratch / "records")


if __name__ == "__main__":
    sys.exit(main())
