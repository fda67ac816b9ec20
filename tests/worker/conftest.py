import pytest

from tests.support.workers import Worker


@pytest.fixture
def worker(archive, tmp_path):
    """A worker that is not started yet. It is stopped afterwards."""
    worker = Worker(archive, tmp_path)
    yield worker
    worker.clean_up()


@pytest.fixture
def link(worker):
    """A link to a worker whose scripted agent is ready."""
    link = worker.run()
    link.wait_for("agent_ready")
    return link
