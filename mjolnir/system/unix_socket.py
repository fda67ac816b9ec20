"""Reaching a Unix socket whose path is longer than a socket address can hold."""

from __future__ import annotations

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# macOS has the smallest sun_path: 104 bytes with the terminator.
_LONGEST_ADDRESS = 100


@contextmanager
def socket_address(path: str) -> Iterator[str]:
    """An address to bind or connect to that names `path`, valid inside the block."""
    if len(os.fsencode(path)) <= _LONGEST_ADDRESS:
        yield path
        return
    directory, name = os.path.split(path)
    # Not TMPDIR, which can itself be long. In sticky /tmp only we can replace our link.
    alias = f"/tmp/mj-{os.urandom(8).hex()}"
    os.symlink(directory, alias)
    try:
        yield os.path.join(alias, name)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(alias)


def connected(path: str) -> socket.socket:
    peer = socket.socket(socket.AF_UNIX)
    with socket_address(path) as address:
        peer.connect(address)
    return peer
