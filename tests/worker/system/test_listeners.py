import os
import shutil
import socket
import subprocess

import pytest

from mjolnir.system.platform import IS_LINUX
from mjolnir.worker.system.listeners import Listener, from_lsof, from_proc, listeners_of


@pytest.mark.parametrize(("bound", "reached"), [("0.0.0.0", "127.0.0.1"), ("127.0.0.1",) * 2])
def test_proc_and_lsof_give_the_address_that_reaches_a_listener(bound, reached):
    with socket.create_server((bound, 0)) as server:
        expected = Listener(os.getpid(), reached, server.getsockname()[1])
        assert not IS_LINUX or expected in from_proc({os.getpid()})
        if not shutil.which("lsof"):
            pytest.skip("needs lsof")
        assert expected in from_lsof()


def test_an_address_that_another_process_shares_is_left_out():
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as ours:
        address = ours.getsockname()
        assert address in [each[1:3] for each in listeners_of({os.getpid()})]
        with socket.create_server(address, reuse_port=True) as theirs:
            other = subprocess.Popen(["cat"], stdin=subprocess.PIPE, pass_fds=[theirs.fileno()])
        with other:
            assert address not in [each[1:3] for each in listeners_of({os.getpid()})]
