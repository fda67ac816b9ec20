"""A terminal for a shell in a sandbox, which must not own the person's: it could type into that."""

from __future__ import annotations

import fcntl
import os
import pty
import select
import termios
import tty
from contextlib import suppress

_PIECE_BYTES = 2**12


def take_control() -> None:
    """Make standard input this process's terminal. It must be the worker's, and no person's."""
    with suppress(PermissionError):  # It leads a session already.
        os.setsid()
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


def run(argv: list[str]) -> int:
    if not os.isatty(0):
        os.execvp(argv[0], argv)
    child, inner = pty.fork()
    if child == 0:
        os.execvp(argv[0], argv)
    before = termios.tcgetattr(0)
    tty.setraw(0, termios.TCSANOW)
    # It ends with EIO, when the shell has gone.
    with suppress(OSError):
        while _pass_on(inner):
            pass
    termios.tcsetattr(0, termios.TCSADRAIN, before)
    os.close(inner)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def _pass_on(inner: int) -> bool:
    source = select.select([0, inner], [], [])[0][-1]
    # No signal says here that the window has changed.
    fcntl.ioctl(inner, termios.TIOCSWINSZ, fcntl.ioctl(0, termios.TIOCGWINSZ, bytes(8)))
    piece = unsent = os.read(source, _PIECE_BYTES)
    while unsent:
        unsent = unsent[os.write(1 if source == inner else inner, unsent) :]
    return bool(piece)
