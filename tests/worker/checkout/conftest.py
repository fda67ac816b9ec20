import pytest

from tests.support.repositories import CheckpointJobs, Machine, make_repository


@pytest.fixture
def machine(archive, tmp_path):
    return Machine(archive, tmp_path / "machine")


@pytest.fixture
def keeper(archive, tmp_path, machine):
    return CheckpointJobs(archive, tmp_path / "daemon", machine)


@pytest.fixture
def source(tmp_path):
    files = {"README.md": "hello\n", "src/app.py": "one\ntwo\n", ".gitignore": "*.log\n.env\n"}
    return make_repository(tmp_path / "project", files)


@pytest.fixture
def checkout(machine, source):
    return machine.prepare(source)
