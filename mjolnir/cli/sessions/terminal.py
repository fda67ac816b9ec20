"""Joining the person's terminal to a session's."""

import json
import os
import signal
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from mjolnir.cli.display.output import note
from mjolnir.client.api import Client, route
from mjolnir.client.errors import ClientError
from mjolnir.client.reconnect import Reconnecting
from mjolnir.client.websocket import PIECE_BYTES, WebSocket

_LEAVE_KEY = b"\x1d"  # Ctrl-]
_CLEAR = b"\x1b[H\x1b[2J"
# Undoes what a program may have left on: its own screen, colours, a hidden cursor, the mouse.
_RESTORE = b"\x1b[?1047l\x1b[0m\x1b[?25h\x1b[?1;1000;1002;1003;1004;1006;2004l\x1b>"


class _Left(Exception):
    pass


class AttachedTerminal:
    def __init__(self, client: Client, session_id: str) -> None:
        self._client = client
        self._session_id = session_id
        self._has_shown = self._is_replaying = False

    def run(self) -> int | None:
        """The shell's exit status, or None if the person left it running."""
        with _resizes() as resized, suppress(_Left):
            return Reconnecting(self._client, _report).repeat(lambda: self._attach(resized))
        return None

    def _attach(self, resized: int) -> int:
        path = route("sessions", self._session_id, "terminal", "stream", **_size())
        with closing(self._client.websocket(path)) as stream, _raw():
            stream.sources = {
                0: lambda: _pass_keys(stream),
                resized: lambda: _resize(stream, resized),
            }
            self._is_replaying = self._has_shown
            try:
                return int(stream.follow(self._show)["exit_status"])
            finally:
                if self._has_shown:
                    _write(_RESTORE)

    def _show(self, data: bytes) -> None:
        _write(_CLEAR + data if self._is_replaying else data)
        self._has_shown, self._is_replaying = True, False


def _report(error: ClientError) -> None:
    note(f"\nReconnecting: {error}")


def _pass_keys(stream: WebSocket) -> None:
    keys = os.read(0, PIECE_BYTES)
    if not keys or _LEAVE_KEY in keys:
        raise _Left
    stream.send(keys)


def _resize(stream: WebSocket, resized: int) -> None:
    os.read(resized, PIECE_BYTES)
    stream.send(json.dumps(_size()))


def _size() -> dict[str, int]:
    size = os.get_terminal_size(0)
    return {"rows": size.lines or 24, "columns": size.columns or 80}


def _write(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


@contextmanager
def _raw() -> Iterator[None]:
    before = termios.tcgetattr(0)
    # Not by flushing, which would lose what has been typed ahead.
    tty.setraw(0, termios.TCSANOW)
    try:
        yield
    finally:
        termios.tcsetattr(0, termios.TCSADRAIN, before)


@contextmanager
def _resizes() -> Iterator[int]:
    """A descriptor that becomes readable when the window has changed."""
    reading, writing = os.pipe()
    before = signal.signal(signal.SIGWINCH, lambda *_: os.write(writing, b"."))
    try:
        yield reading
    finally:
        signal.signal(signal.SIGWINCH, before)
        os.close(reading)
        os.close(writing)
