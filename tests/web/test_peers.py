import os
import socket
import subprocess

import pytest
from twisted.internet.address import IPv4Address

from mjolnir.web.peers import is_held_by_own_process, owner_of


@pytest.mark.skipif(os.geteuid() != 0, reason="needs a second user")
@pytest.mark.parametrize("user", [0, 65534])
def test_the_way_for_macos_agrees_with_the_kernel_of_linux(user):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = listener.getsockname()
        argv = ["/bin/bash", "-c", f"exec 3<>/dev/tcp/127.0.0.1/{server[1]}; read <&3"]
        with subprocess.Popen(argv, user=user, cwd="/", env={}):
            connection, client = listener.accept()
            with connection:
                ends = IPv4Address("TCP", *client), IPv4Address("TCP", *server)
                assert (owner_of(*ends)[0], is_held_by_own_process(*ends)) == (user, user == 0)
