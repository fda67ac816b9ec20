"""Showing what the daemon is doing to a session, on standard error."""

import math
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from mjolnir.cli.app import App
from mjolnir.cli.display.output import note, one_line
from mjolnir.client.api import route
from mjolnir.client.errors import ClientError
from mjolnir.client.shapes import SessionView

_WIDTH = 160
_ERASE_LINE = "\r\x1b[K"
# With wrapping off, a status of any width stays on the one line that can be erased.
_UNWRAPPED = "\x1b[?7l{}\x1b[?7h"
_POLL_SECONDS = 0.25
_LOGGED_EVERY_SECONDS = 1.0


class StatusLine:
    """A line at the terminal that is drawn over, and leaves no trace."""

    def __init__(self) -> None:
        self._is_shown = False

    def draw(self, text: str) -> None:
        line = click.style(f"  … {one_line(text, _WIDTH)}", dim=True)
        click.echo(_ERASE_LINE + _UNWRAPPED.format(line), nl=False, err=True)
        self._is_shown = True

    def erase(self) -> None:
        if self._is_shown:
            click.echo(_ERASE_LINE, nl=False, err=True)
            self._is_shown = False


class Progress:
    """A status line at a terminal. Elsewhere, at most one line a second."""

    def __init__(self) -> None:
        self._line = StatusLine()
        self._shown: str | None = None
        self._shown_at = -math.inf

    def show(self, text: str | None) -> None:
        if not text or text == self._shown:
            return
        if sys.stderr.isatty():
            self._line.draw(text)
        elif time.monotonic() - self._shown_at >= _LOGGED_EVERY_SECONDS:
            note(one_line(text, _WIDTH))
        else:
            return
        self._shown, self._shown_at = text, time.monotonic()

    def erase(self) -> None:
        self._line.erase()
        self._shown = None


@contextmanager
def progress_of(app: App, session: str) -> Iterator[None]:
    """For a request that is answered only once its work is done."""
    progress, done, drawing = Progress(), threading.Event(), threading.Lock()
    client = app.passive_client

    def watch() -> None:
        while not done.wait(_POLL_SECONDS):
            # The request itself reports whatever is wrong.
            with suppress(ClientError):
                text = client.get(route("sessions", session), SessionView).progress
                with drawing:
                    progress.show(None if done.is_set() else text)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        with drawing:
            done.set()
            progress.erase()
