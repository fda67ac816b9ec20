"""Opening the dashboard. Textual is imported only once that is certain."""

import os
import sys

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.output import Failure, counted, warn
from mjolnir.locations import Locations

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
    open_dashboard(app, "go", directory, setup or global_default, global_default)


@click.command()
@_directory
@pass_app
def simple(app: App, directory: str) -> None:
    """Talk to one agent, in a private clone of this folder."""
    open_dashboard(app, "simple", directory)


def has_terminal() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stdout))


def open_dashboard(
    app: App,
    command: str = "",
    directory: str = ".",
    wants_form: bool = False,
    sets_default: bool = False,
) -> None:
    if not has_terminal():
        raise Failure(f"this needs a terminal; a script can use `{app.command_line('run')}`")
    # A folder is one of this machine's, so these two refuse a remote daemon.
    locations = app.locations if command or not app.remote else Locations.find(os.environ)
    app.client.get("/daemon")
    workspace_id = app.workspace_id()

    from mjolnir.dashboard.app import Dashboard
    from mjolnir.dashboard.desk import Desk
    from mjolnir.dashboard.folders import Opening

    desk = Desk(app.client, locations, os.environ, app.remote.url if app.remote else None)
    opening = Opening(
        directory=os.path.realpath(directory),
        command=command,
        workspace_id=workspace_id,
        wants_form=wants_form,
        sets_default=sets_default,
    )
    dashboard = Dashboard(desk, opening)
    dashboard.run()
    if unsent := len(desk.outbox):
        warn(f"{counted(unsent, 'prompt')} will be sent when the dashboard is next open.")
    sys.exit(dashboard.return_code)
