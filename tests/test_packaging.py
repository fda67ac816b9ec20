"""The installation under test, used as a new user would use it.

tox installs a wheel, or the last commit from a Git URL, and says which in MJ_TEST_INSTALLED_FROM.
"""

import ast
import json
import os
import re
import subprocess
import sys
import sysconfig
from configparser import ConfigParser
from contextlib import closing
from importlib import metadata
from pathlib import Path

import pytest

import mjolnir
from tests.support.daemon import SCRIPTS, Daemon

CHECKOUT = Path(__file__).parent.parent
INSTALLED_FROM = os.environ.get("MJ_TEST_INSTALLED_FROM")
# Their versions are for Twisted and Klein to choose, whose interfaces expose them.
THROUGH_FRAMEWORKS = {"cryptography", "openssl", "werkzeug", "wsproto", "zope"}
DISTRIBUTIONS = {"jwt": "pyjwt", "markdown_it": "markdown_it_py", "yaml": "pyyaml"}


@pytest.fixture
def daemon(tmp_path):
    with closing(Daemon(tmp_path / "user")) as daemon:
        yield daemon


def files_under(directory):
    files = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory) for path in files if "__pycache__" not in path.parts}


def imported_by(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


@pytest.mark.skipif(not INSTALLED_FROM, reason="needs an installation by tox")
def test_the_tests_import_the_installation_and_not_the_checkout():
    assert Path(mjolnir.__file__).is_relative_to(sysconfig.get_path("purelib"))
    origin = json.loads(metadata.distribution("mjolnir").read_text("direct_url.json"))
    assert {"wheel": "archive_info", "git": "vcs_info"}[INSTALLED_FROM] in origin


@pytest.mark.skipif(INSTALLED_FROM != "wheel", reason="needs a wheel installed by tox")
def test_the_wheel_has_every_file_of_the_package():
    sources = {file for file in files_under(CHECKOUT / "mjolnir") if file.name[0] != "."}
    assert files_under(Path(mjolnir.__file__).parent) == sources


@pytest.mark.skipif(not INSTALLED_FROM, reason="needs an installation by tox")
def test_only_the_plugin_is_added_to_twisted():
    names = [str(file) for file in metadata.files("mjolnir") if file.suffix != ".pyc"]
    others = [name for name in names if not name.startswith(("mjolnir", "../"))]
    assert others == ["twisted/plugins/mjolnir_plugin.py"]


def test_every_library_that_is_imported_is_a_declared_dependency():
    """Otherwise one that only the tests install would go unnoticed."""
    setup = ConfigParser()
    setup.read(CHECKOUT / "setup.cfg")
    requirements = setup["options"]["install_requires"].lower().replace("-", "_")
    declared = set(re.findall(r"^\w+", requirements, re.MULTILINE))
    imported = {name for file in CHECKOUT.glob("mjolnir/**/*.py") for name in imported_by(file)}
    libraries = {name.lower() for name in imported - sys.stdlib_module_names - {"mjolnir"}}
    needed = {DISTRIBUTIONS.get(name, name) for name in libraries - THROUGH_FRAMEWORKS}
    assert needed - declared == set()


def test_twistd_lists_the_plugin(daemon):
    usage = subprocess.check_output(
        [SCRIPTS / "twistd", "--help"], env=daemon.env, cwd=daemon.home, text=True
    )
    assert re.search(r"^ +mjolnir +\w", usage, re.MULTILINE)


def test_mj_finds_a_daemon_that_twistd_runs(daemon):
    status = daemon.start().mj("daemon", "status", "--json")
    assert status.returncode == 0, status.stderr
    assert json.loads(status.stdout)["pid"] == daemon.process.pid


def test_mj_starts_a_daemon_and_runs_a_job_without_its_directory_on_the_path(daemon, project):
    daemon.env["PATH"] = daemon.env["PATH"].removeprefix(f"{SCRIPTS}:")
    run = daemon.mj("run", "--profile", "shell", "echo $((6 * 7))nd | tee answer.txt", cwd=project)
    assert run.returncode == 0, run.stderr
    assert "42nd" in run.stdout
    assert "answer.txt |" in run.stdout + run.stderr
