"""Listening on a socket that only its owner can use."""

# mypy: allow-untyped-calls

import os
import socket
import stat
from contextlib import suppress
from typing import Any

from twisted.internet import tcp, unix
from twisted.internet.interfaces import IListeningPort
from twisted.python.failure import Failure
from twisted.web.server import Site

from mjolnir.model.errors import Conflict
from mjolnir.system.unix_socket import socket_address

BACKLOG = 512


def listen_privately(reactor: Any, path: str, factory: Site) -> IListeningPort:
    """On a Unix socket of mode 0600, at a path of any length."""
    remove_stale_socket(path)
    with socket_address(path) as address:
        port = _PrivatePort(reactor, address, path, factory)
        port.startListening()
    return port


class _PrivatePort(unix.Port):
    def __init__(self, reactor: Any, address: str, path: str, factory: Site) -> None:
        super().__init__(os.fsencode(address), factory, BACKLOG, mode=0o600, reactor=reactor)
        self._path = path

    def createInternetSocket(self) -> socket.socket:
        unbound: socket.socket = super().createInternetSocket()
        # Linux gives the file this mode as it appears. Elsewhere it is set before `listen`.
        with suppress(OSError):
            os.fchmod(unbound.fileno(), self.mode)
        return unbound

    def startListening(self) -> None:
        super().startListening()
        self._file = os.stat(self._path)

    def connectionLost(self, reason: Failure) -> None:
        # The base class would unlink whatever is at its address by now, and fail if nothing is.
        with suppress(OSError):
            if os.path.samestat(os.stat(self._path), self._file):
                os.unlink(self._path)
        tcp.Port.connectionLost(self, reason)


def remove_stale_socket(path: str) -> None:
    """Raises `Conflict`, and removes nothing, if the path is anything but a dead socket."""
    if not os.path.lexists(path):
        return
    if not stat.S_ISSOCK(os.lstat(path).st_mode):
        raise Conflict(f"{path} is in the way: it is not a socket")
    with socket.socket(socket.AF_UNIX) as probe, socket_address(path) as address:
        probe.setblocking(False)
        try:
            probe.connect(address)
        except ConnectionRefusedError:
            os.unlink(path)
            return
        except BlockingIOError:
            pass
    raise Conflict(f"another program answers on {path}")
