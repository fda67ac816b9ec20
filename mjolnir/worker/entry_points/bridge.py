"""Joins standard input and output to a worker's socket, for a daemon on another machine."""

from __future__ import annotations

import os
import socket
import sys
import threading
from contextlib import suppress

from mjolnir.protocol.frames import ABSENT, CONNECTED
from mjolnir.system.unix_socket import connected

_PIECE_BYTES = 2**16


def main() -> None:
    try:
        worker = connected(sys.argv[2])
    except (FileNotFoundError, ConnectionRefusedError):
        os.write(1, ABSENT)
        return
    os.write(1, CONNECTED)
    join(worker)


def join(worker: socket.socket) -> None:
    # Either end closing ends both, so that a barrier lapses and the daemon knows to reconnect.
    threading.Thread(target=_copy_then_exit, args=(0, worker.fileno())).start()
    _copy_then_exit(worker.fileno(), 1)


def _copy_then_exit(source: int, sink: int) -> None:
    with suppress(OSError):
        while piece := os.read(source, _PIECE_BYTES):
            while piece:
                piece = piece[os.write(sink, piece) :]
    os._exit(0)
