"""An agent or a check runs the session's code, whatever the shell that started the daemon had."""

import base64
import json
import subprocess
import sys
import zlib

import pytest

from mjolnir.shell_environment import deactivated
from mjolnir.system.search_paths import redirected
from mjolnir.worker.checkout.creating.relocation import relocate
from tests.support.daemon import Daemon
from tests.support.repositories import git

PERSON = {"HOME": "/home/me", "PATH": "/home/me/bin:/usr/bin", "ANTHROPIC_API_KEY": "mine"}
BREAK = "echo 'raise SystemExit(7)' >> src/thing.py"


def direnv(previous, following):
    changes = json.dumps({"p": previous, "n": following}).encode()
    return {**following, "DIRENV_DIFF": base64.urlsafe_b64encode(zlib.compress(changes)).decode()}


def first_on_path(directory):
    return {"PATH": f"{directory}:{PERSON['PATH']}"}


@pytest.mark.parametrize(
    "activated",
    [
        {"VIRTUAL_ENV": "/envs/a", "POETRY_ACTIVE": "1", **first_on_path("/envs/a/bin")},
        {"CONDA_PREFIX": "/conda/envs/a", "CONDA_SHLVL": "1", **first_on_path("/conda/envs/a/bin")},
        {"npm_package_name": "a", "INIT_CWD": "/a", **first_on_path("/a/node_modules/.bin")},
        {"GIT_DIR": "/a/.git", "GIT_WORK_TREE": "/a", "GIT_INDEX_FILE": "/a/.git/index"},
        {"BUNDLER_ORIG_PATH": PERSON["PATH"], "BUNDLE_GEMFILE": "/a/G", **first_on_path("/gems")},
        direnv(
            {"PATH": PERSON["PATH"]},
            {"DATABASE_URL": "a", "ANTHROPIC_API_KEY": "mine", **first_on_path("/a/bin")},
        ),
        {"DIRENV_DIFF": "damaged"},
    ],
)
def test_an_activated_environment_is_undone(activated):
    assert redirected(deactivated(PERSON | activated, "/"), {}) == PERSON


def test_condas_base_and_a_home_that_is_a_repository_belong_to_no_project(tmp_path):
    (tmp_path / ".git").mkdir()
    usual = {"HOME": str(tmp_path), "PATH": f"{tmp_path}/bin:/c/bin", "CONDA_EXE": "/c/bin/conda"}
    assert deactivated(usual | {"CONDA_PREFIX": "/c"}, str(tmp_path)) == usual
    assert redirected(usual, {str(tmp_path): "/clone"}) == usual


def test_search_paths_lose_the_project_that_the_shell_is_in(project):
    paths = {"PYTHONPATH": f"{project}/src:/shared", "NODE_PATH": str(project)}
    assert deactivated(PERSON | paths, f"{project}/sub") == PERSON | {"PYTHONPATH": "/shared"}


def test_search_paths_and_shared_editable_installs_lead_to_the_clone(tmp_path):
    site = tmp_path / "python/lib/python3.12/site-packages"
    site.mkdir(parents=True)
    (site / "a.pth").write_text("import os\n/code/a/src\n/code/another\n")
    (site / "__editable___a_finder.py").write_text("MAPPING: dict = {'b': '/code/a/lib/b'}\n")
    environ = {"HOME": "/home/me", "PATH": f"/code/a/bin:/code/ab:{tmp_path}/python/bin"}
    assert redirected(environ, {"/code/a": "/clone"}) == {
        "HOME": "/home/me",
        "PATH": f"/clone/bin:/code/ab:{tmp_path}/python/bin",
        "PYTHONPATH": "/clone/src:/clone/lib",
    }


def test_copied_node_modules_lead_to_a_clone_that_lies_inside_its_source(tmp_path):
    clone = tmp_path / "clone"
    (clone / "node_modules/.bin").mkdir(parents=True)
    (clone / "node_modules/linked").symlink_to(tmp_path / "packages/linked")
    (clone / "node_modules/.bin/tool").write_text(f"NODE_PATH={tmp_path}/lib:{tmp_path}-2")
    (clone / ".env").write_text(str(tmp_path))
    for _ in range(2):
        relocate(str(tmp_path), str(clone), ["node_modules", ".env"])
    assert (clone / "node_modules/linked").readlink() == clone / "packages/linked"
    assert (clone / "node_modules/.bin/tool").read_text() == f"NODE_PATH={clone}/lib:{tmp_path}-2"
    assert (clone / ".env").read_text() == str(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(("place", "copy"), [(".venv", [".venv"]), (".venv", []), ("../env", [])])
def test_a_race_judges_the_sessions_code_with_an_editable_install_active(
    tmp_path, project, place, copy
):
    (project / "src").mkdir()
    (project / "src/thing.py").write_text("")
    (project / ".gitignore").write_text(".venv\n__pycache__\n")
    git(project, "add", ".")
    git(project, "commit", "-qm", "Add a module")
    venv = (project / place).resolve()
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    [site] = venv.glob("lib/*/site-packages")
    (site / "thing.pth").write_text(f"{project}/src\n")
    (venv / "bin/tests").write_text(f"#!{venv}/bin/python\nimport thing\n")
    (venv / "bin/tests").chmod(0o755)
    daemon = Daemon(tmp_path / "own", f'[projects.p]\ndirectory = "{project}"\ncopy = {copy}\n')
    daemon.env |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{daemon.env['PATH']}", "K": "v"}
    check = (
        f"tests; first=$?; {venv}/bin/tests; echo $first $? ${{VIRTUAL_ENV-none}} $K >result; false"
    )
    try:
        raced = daemon.mj("race", "--profile", "shell", BREAK, "--check", check, cwd=project)
        [result] = daemon.data_dir.glob("checkouts/**/result")
        assert result.read_text() == "7 7 none v\n", raced.stdout
    finally:
        daemon.close()
