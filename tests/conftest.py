import pytest
from hypothesis import settings

from tests.support.daemon import Daemon
from tests.support.jobs import shared_archive
from tests.support.memory import Memory
from tests.support.repositories import make_repository
from tests.support.sessions import quirky_profiles, start_session

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--share", metavar="K/N", help="run only the Kth of N shares of the tests")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if share := config.getoption("--share"):
        number, count = map(int, share.split("/"))
        items[:] = items[number % count :: count]


@pytest.fixture(scope="session")
def archive():
    """The worker's archive, as the daemon ships it."""
    return shared_archive()


@pytest.fixture
def project(tmp_path):
    """A user's repository."""
    return make_repository(tmp_path / "project")


@pytest.fixture
def own(tmp_path):
    """A daemon that this test may kill, reconfigure or count the sessions of."""
    with Daemon(tmp_path / "own") as daemon:
        yield daemon
        assert "Traceback" not in daemon.log, daemon.log


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """A daemon for tests that keep to sessions of their own."""
    with Daemon(tmp_path_factory.mktemp("shared"), quirky_profiles()) as daemon:
        yield daemon
        assert "Traceback" not in daemon.log, daemon.log


@pytest.fixture
def session(shared, project):
    """An idle session of the scripted agent."""
    return start_session(shared, project)


@pytest.fixture
def memory(tmp_path):
    memory = Memory(tmp_path / "store.sqlite3")
    yield memory
    memory.database.close()
