import socket

import pytest

from mjolnir.model.errors import Conflict
from mjolnir.system.unix_socket import socket_address
from mjolnir.web.ports import remove_stale_socket


def test_a_socket_is_removed_only_once_nothing_answers_on_it(tmp_path):
    path = tmp_path / "daemon.sock"
    with socket.socket(socket.AF_UNIX) as other, socket_address(str(path)) as address:
        other.bind(address)
        other.listen()
        with pytest.raises(Conflict, match="another program answers"):
            remove_stale_socket(str(path))
        assert path.exists()
    remove_stale_socket(str(path))
    assert not path.exists()


def test_a_file_in_the_way_is_left_alone(tmp_path):
    path = tmp_path / "daemon.sock"
    path.write_text("mine")
    with pytest.raises(Conflict, match="not a socket"):
        remove_stale_socket(str(path))
    assert path.read_text() == "mine"
