"""The commands that open the dashboard. `mjolnir.__main__` hands them what runs it."""

import os
import sys
from collections.abc import Callable
from typing import NamedTuple

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.display.output import Failure


class Opening(NamedTuple):
    """How the dashboard was asked for. `command` is `go`, `simple` or empty."""

    directory: str
    command: str = ""
    wants_form: bool = False
    sets_default: bool = False
    workspace_id: str | None = None


RunDashboard = Callable[[App, Opening], None]

_directory = click.argument(
    "directory", metavar="[DIR]", default=".", type=click.Path(exists=True, file_okay=False)
)


@click.command()
@_directory
@click.option("--setup", is_flag=True, help="Choose the setup again, for a new conversation.")
@click.option(
    "--global-default", is_flag=True, help="The same, and use it for folders that have none."
)
@pass_app
def go(app: App, directory: str, setup: bool, global_default: bool) -> None:
    """Open the dashboard on this folder's conversation.

    The first time, it asks for a profile and a target. After that it comes back to the same
    session, and resumes it if need be.
    """
    opening = Opening(os.path.realpath(directory), "go", setup or global_default, global_default)
    open_dashboard(app, opening)


@click.command()
@_directory
@pass_app
def simple(app: App, directory: str) -> None:
    """Talk to one agent, in a private clone of this folder."""
    open_dashboard(app, Opening(os.path.realpath(directory), "simple"))


def has_terminal() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stdout))


def open_dashboard(app: App, opening: Opening) -> None:
    if not has_terminal():
        raise Failure(f"this needs a terminal; a script can use `{app.command_line('run')}`")
    run: RunDashboard = click.get_current_context().obj
    run(app, opening)
