"""Runs benchmarks by name. Each is a module here, whose `run(bench)` yields figures."""

import argparse
import os
import platform
import sys
from importlib import import_module
from pathlib import Path

import pytest

from benchmarks import peers
from benchmarks.harness import scratch_bench

_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
NAMES = [file.stem for file in _SOURCES if "\ndef run(bench" in file.read_text()]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}")
    names = parser.parse_args().names or NAMES
    if unknown := [name for name in names if name not in NAMES]:
        parser.error(f"there is no benchmark {unknown[0]!r}; there are {', '.join(NAMES)}")
    if peers.ISOLATED in os.environ:
        sys.exit(_measure(import_module(f"benchmarks.{names[0]}")))

    print(
        f"{platform.system()} {platform.machine()}, Python {platform.python_version()}, "
        f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}"
    )
    sys.exit(max([_run(name) for name in names]))


def _run(name):
    module = import_module(f"benchmarks.{name}")
    print(f"\n{name}: {module.__doc__.splitlines()[0]}", flush=True)
    if not hasattr(module, "PEER"):
        return _measure(module)
    if peers.can_isolate():
        return peers.run_isolated(name, module.PEER)
    print("  skipped: it needs npm, unshare and ip", flush=True)
    return 0


def _measure(module):
    """Prints its figures, and gives 1 if a goal is missed."""
    missed = False
    try:
        with scratch_bench() as bench:
            for figure in module.run(bench):
                print(figure, flush=True)
                missed |= figure.missed
    except pytest.skip.Exception as reason:
        print(f"  skipped: {reason}", flush=True)
    return int(missed)


if __name__ == "__main__":
    main()
