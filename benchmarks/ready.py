"""A second session of pallets/click and of a Vite project, until its dependencies are installed.

It downloads from PyPI and npm, so it needs a network, `uv` and `npm`.
"""

import itertools
import json
import os
import shutil
import subprocess
import sys
import tarfile
from functools import partial

import pytest

from benchmarks.harness import interleaved, ratio
from tests.support.daemon import Daemon
from tests.support.repositories import git, make_repository, write
from tests.support.sessions import start_session

ROUNDS = 5
CLICK = "click==8.5.1"
VITE = {"react": "^19", "react-dom": "^19", "vite": "^6", "@vitejs/plugin-react": "^4"}
VITE |= {"typescript": "^5", "eslint": "^9"}
_TO_REACH_A_REGISTRY = ("PATH", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "HTTPS_PROXY")


def run(bench):
    if not all(map(shutil.which, ("uv", "npm"))):
        pytest.skip("it needs uv and npm")
    daemon = Daemon(bench.project.with_name("online"))
    daemon.env |= {name: os.environ[name] for name in _TO_REACH_A_REGISTRY if name in os.environ}
    shell = partial(subprocess.run, shell=True, check=True, env=daemon.env, capture_output=True)
    with daemon:
        click, vite = (
            click_repository(bench.project.with_name("click")),
            _vite(bench.project, shell),
        )
        yield _measure("click, with uv", daemon, click, "uv sync --frozen", shell)
        yield _measure("Vite, with npm", daemon, vite, "npm ci --no-audit", shell)


def _measure(label, daemon, project, install, shell):
    write(project, {".mjolnir.toml": f"setup = {json.dumps(install)}\n"})
    assert daemon.mj("trust", "--yes", project).returncode == 0
    trees = (f"{project}-{number}" for number in itertools.count())

    def by_hand():
        git(project, "worktree", "add", "--quiet", "--detach", tree := next(trees))
        shell(install, cwd=tree)

    baseline, ready = interleaved(ROUNDS, by_hand, lambda: start_session(daemon, project))
    return ratio(label, ready, baseline, at_most=1.3)


def click_repository(path):
    download = ["download", "--quiet", "--no-deps", "--no-binary=click", f"--dest={path}-sdist"]
    subprocess.run([sys.executable, "-m", "pip", *download, CLICK], check=True, capture_output=True)
    [sdist] = path.with_name("click-sdist").iterdir()
    with tarfile.open(sdist) as archive:
        archive.extractall(sdist.parent, filter="data")
    make_repository(path)
    shutil.copytree(str(sdist).removesuffix(".tar.gz"), path, dirs_exist_ok=True)
    return _committed(path, ".venv")


def _vite(path, shell):
    manifest = {"name": "app", "private": True, "scripts": {"dev": "vite", "build": "vite build"}}
    page = '<script type="module" src="/main.js"></script>'
    write(path, {"package.json": json.dumps({**manifest, "devDependencies": VITE})})
    write(path, {"index.html": page, "main.js": "document.title = 'app';\n"})
    shell("npm install --package-lock-only --no-audit", cwd=path)
    return _committed(path, "node_modules")


def _committed(path, installed):
    write(path, {".gitignore": f"{installed}\n"})
    git(path, "add", ".")
    git(path, "commit", "--quiet", "--message", "The project")
    return path
