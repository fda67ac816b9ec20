"""`mj shell`."""

import os
import sys

import click

from mjolnir.cli.app import App
from mjolnir.cli.display.output import Failure, note
from mjolnir.cli.options.session import session_command
from mjolnir.cli.sessions.terminal import AttachedTerminal
from mjolnir.client.shapes import Terminal


@session_command()
@click.option(
    "--separate",
    is_flag=True,
    help="Open a shell that ends when you leave, and needs no worker. Piped input implies it.",
)
def shell(app: App, session: str, separate: bool) -> None:
    """Open a session's terminal, in its checkout, wherever that is.

    It is the one that the viewer shows. Ctrl-] leaves it running, and `exit` ends it.
    """
    if separate or not os.isatty(0):
        _become_separate_shell(app, session)
    note("Ctrl-] leaves this terminal running.")
    if (status := AttachedTerminal(app.client, session).run()) is None:
        note(f"\nIt is still running. To come back: {app.command_line('shell', session)}")
    sys.exit(status)


def _become_separate_shell(app: App, session: str) -> None:
    command = app.client.get(app.session_route(session, "terminal"), Terminal).command
    try:
        os.execvp(command[0], command)
    except OSError as error:
        raise Failure(f"cannot run {command[0]}: {error.strerror}") from None
