"""Other people's programs: installed from npm, and run where they reach only loopback."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ISOLATED = "MJ_BENCH_ISOLATED"
_ROOT = Path(__file__).parent.parent


def can_isolate():
    return all(map(shutil.which, ("npm", "unshare", "ip")))


def run_isolated(name, package):
    """Runs a benchmark with a network, an environment and a home of its own. Gives its status."""
    with TemporaryDirectory(prefix="mj-peer-") as home:
        cache = os.path.abspath(os.environ.get("MJ_CACHE_DIR", home))
        _install(package, Path(cache, package))
        environment = {key: value for key, value in os.environ.items() if "MJ_BENCH_" in key}
        environment |= {"PATH": os.environ["PATH"], "HOME": home, "LANG": "C.UTF-8"}
        environment |= {"MJ_CACHE_DIR": cache, ISOLATED: "1"}
        namespace = ["unshare", "--map-root-user", "--net"]
        loopback = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        command = [*namespace, *loopback, sys.executable, "-m", "benchmarks", name]
        return subprocess.run(command, env=environment, cwd=_ROOT).returncode


def program(package, pattern):
    assert ISOLATED in os.environ, "a peer runs only inside `run_isolated`"
    found = next(Path(os.environ["MJ_CACHE_DIR"], package, "node_modules").glob(pattern))
    found.chmod(0o755)
    return found


def _install(package, prefix):
    if not (prefix / "package-lock.json").exists():
        command = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", prefix, package]
        subprocess.run(command, check=True)
