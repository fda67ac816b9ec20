"""Passing a hook's payload to the daemon. Nothing that goes wrong here may trouble the agent."""

import _socket  # `socket` itself takes as long to import as all the rest takes to run.
import os
import sys

_PATIENCE_SECONDS = 0.5
_SPELLINGS = {"claude-code": "claudecode", "claude-code/statusline": "claudecode/statusline"}


def forward(receiver: str, socket_path: str) -> None:
    """It never starts a daemon, and never shows an answer, which the agent might obey."""
    try:  # noqa: SIM105
        _post(_SPELLINGS.get(receiver, receiver), socket_path, sys.stdin.buffer.read())
    except OSError:
        pass
    if receiver == "antigravity":
        print("{}")


def _post(receiver: str, socket_path: str, payload: bytes) -> None:
    head = (
        f"POST /api/v1/hooks/{receiver} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(payload)}\r\n\r\n"
    )
    # A whole path may be too long for a socket's address.
    directory, name = os.path.split(os.path.abspath(socket_path))
    os.chdir(directory)
    connection = _socket.socket(_socket.AF_UNIX)
    connection.settimeout(_PATIENCE_SECONDS)
    connection.connect(name)
    connection.sendall(head.encode() + payload)
    # Waiting for the answer keeps one hook ahead of the next.
    connection.recv(1)
