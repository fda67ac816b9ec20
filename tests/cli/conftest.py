import subprocess

import pytest

from tests.support.daemon import Daemon


def make_repository(daemon):
    repository = daemon.root / "project"
    repository.mkdir()
    (repository / "README").write_text("hello\n")
    for command in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        subprocess.run(
            ["git", *command], cwd=repository, env=daemon.env, check=True, capture_output=True
        )
    daemon.project = repository
    return daemon


@pytest.fixture
def machine(tmp_path):
    """A scratch home and a repository, `project`, with no daemon running yet."""
    daemon = make_repository(Daemon(tmp_path))
    yield daemon
    daemon.close()


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    """A running daemon with one workspace, shared by a module's tests."""
    with make_repository(Daemon(tmp_path_factory.mktemp("cli"))) as daemon:
        daemon.call("POST", "/workspaces", {"name": "Main"})
        yield daemon
