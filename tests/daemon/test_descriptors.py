import resource
from contextlib import ExitStack, closing

import pytest

from tests.support.daemon import Daemon

CLIENTS = 1100


def test_a_daemon_started_as_on_macos_serves_descriptors_that_select_cannot(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= limits[1] < 2 * CLIENTS:
        pytest.skip("too few files may be open")
    daemon = Daemon(tmp_path)
    daemon.env["MJ_TEST_WITHOUT_LINUX"] = "1"
    with ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (2 * CLIENTS, limits[1]))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        stack.callback(daemon.close)
        assert daemon.mj("daemon", "start").returncode == 0
        daemon.wait_ready()
        for _ in range(CLIENTS):
            client = stack.enter_context(closing(daemon.connect(local=True)))
            client.request("GET", "/api/v1/workspaces")
            assert client.getresponse().status == 200
    assert "PollReactor" in daemon.log
