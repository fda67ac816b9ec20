import pytest

from tests.support.daemon import Daemon
from tests.support.delegation import CONFIG


@pytest.fixture(scope="package")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("delegation"), CONFIG) as daemon:
        yield daemon
        assert "Traceback" not in daemon.log, daemon.log
