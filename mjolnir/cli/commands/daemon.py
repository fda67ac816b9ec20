"""`mj daemon`, which starts, stops and inspects the daemon."""

import os

import click

from mjolnir import __version__
from mjolnir.cli.app import SHORT_ID, App, pass_app
from mjolnir.cli.display.output import Failure, print_json, print_table, say, warn
from mjolnir.cli.options.shared import json_option
from mjolnir.client.errors import NotRunning
from mjolnir.client.launcher import Launcher
from mjolnir.client.shapes import (
    DaemonStatus,
    Invitation,
    MonitorStatus,
    TailnetStatus,
    ViewerStatus,
)

_STATUS_SECONDS = 10


@click.group()
def daemon() -> None:
    """Start, stop or inspect the daemon. Turns outlive it."""


@daemon.command()
@pass_app
def start(app: App) -> None:
    """Start the daemon in the background, unless it runs."""
    launcher = Launcher(app.locations, os.environ)
    _announce("Started the daemon" if launcher.start() else "The daemon already runs", launcher)


@daemon.command()
@pass_app
def stop(app: App) -> None:
    """Stop the daemon. Agents go on working."""
    stopped = Launcher(app.locations, os.environ).stop()
    say("Stopped the daemon. Agents go on working." if stopped else "The daemon is not running.")


@daemon.command()
@pass_app
def restart(app: App) -> None:
    """Stop the daemon and start it with the current configuration."""
    from mjolnir.config import ConfigError, load_config

    try:
        load_config(app.locations, os.environ)
    except ConfigError as error:
        raise Failure(f"nothing was stopped or started, because of:\n{error}") from None
    launcher = Launcher(app.locations, os.environ)
    was_running = launcher.stop()
    launcher.start()
    _announce("Restarted the daemon" if was_running else "Started the daemon", launcher)


@daemon.command()
@json_option
@pass_app
def status(app: App, as_json: bool) -> None:
    """Show the running daemon, or exit with 1 if there is none."""
    client = app.passive_client
    try:
        if as_json:
            print_json(client.request("GET", "/daemon", timeout=_STATUS_SECONDS))
            return
        found = client.get("/daemon", DaemonStatus, _STATUS_SECONDS)
        code = found.viewer.url and client.get("/sign-in", Invitation, _STATUS_SECONDS).code
    except NotRunning:
        if app.remote:
            raise
        raise Failure(
            f"the daemon is not running; `{app.command_line('daemon start')}` starts it"
        ) from None
    rows = {
        "pid": found.pid,
        "version": found.version,
        "started": found.started_at,
        "instance": found.instance,
        "clients": found.clients,
        "sessions": found.sessions,
        "viewer": _listener(found.viewer),
        "code": code,
        "tailnet": _listener(found.tailnet),
        "monitor": _monitor(found.monitor),
        "config": found.config_file,
        "data": found.data_directory,
        "log": None if app.remote else app.locations.log_file,
    }
    print_table(row for row in rows.items() if row[1] is not None)
    if found.version != __version__ and not app.remote:
        warn(f"Version {__version__} is installed; `{app.command_line('daemon restart')}` runs it.")
    _print_warnings(found)


def _print_warnings(status: DaemonStatus) -> None:
    for warning in status.warnings:
        warn(warning)
    # A daemon that still runs from before an upgrade may list none.
    for problem in status.problems or ():
        whose = f" with {each[:SHORT_ID]}" if (each := problem.session_id) else ""
        warn(f"Problem{whose}: {problem.message}")


def _listener(status: ViewerStatus | TailnetStatus) -> str | None:
    return ": ".join(filter(None, (status.state, status.url, status.problem))) or None


def _monitor(monitor: MonitorStatus) -> str | None:
    parts = (monitor.url, monitor.socket, *monitor.problems)
    return "; ".join(filter(None, parts)) or None


def _announce(what: str, launcher: Launcher) -> None:
    found = launcher.status()
    say(f"{what} (pid {found.pid}).")
    if problem := found.viewer.problem:
        warn(problem)
    for problem in found.monitor.problems:
        warn(f"the monitor {problem}")
    _print_warnings(found)
