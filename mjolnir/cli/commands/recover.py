"""`mj recover`, for workers that no session's record accounts for."""

import json
import os
from collections.abc import Iterator

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.display.output import Failure, note, one_line, print_json, print_reply, print_table
from mjolnir.cli.options.session import session_command
from mjolnir.cli.options.shared import json_option
from mjolnir.client.api import Client, route
from mjolnir.client.json_object import as_dict, read
from mjolnir.client.launcher import Launcher
from mjolnir.client.shapes import Confirmation, OrphanedWorkerList, OrphanedWorkerView, SessionView
from mjolnir.locations import Locations

_REASONS = {"no_record": "no record", "superseded": "its session has moved on"}

_target_option = click.option("--target", help="Keep to workers on this target.")


@click.group()
def recover() -> None:
    """Find, adopt or destroy workers that have no session."""


@recover.command()
@_target_option
@click.option("--all-instances", is_flag=True, help="Ask every instance, starting its daemon.")
@json_option
@pass_app
def scan(app: App, target: str | None, all_instances: bool, as_json: bool) -> None:
    """List them."""
    clients = _instances(app) if all_instances else [(None, app.client)]
    found = [(name, each) for name, client in clients for each in _orphans(client, target)]
    if as_json:
        workers = [
            as_dict(each) | {"instance": name} if all_instances else each for name, each in found
        ]
        print_json(json.dumps({"workers": workers}).encode())
    elif found:
        heading = ("SESSION", "INSTANCE", "TARGET", "WORKER", "WHY", "TITLE")
        print_table((_row(*each) for each in found), heading)
    else:
        note("Every worker that was found belongs to a session.")


@session_command(unnamed="refuse", keeps_unknown=True)
@_target_option
@json_option
def adopt(app: App, session: str, target: str | None, as_json: bool) -> None:
    """Make one a live session again."""
    path = route("recover", _orphan_id(app, session, target), "adopt")
    response = app.client.request("POST", path)
    print_reply(response, as_json, read(response, SessionView).id)


@session_command(unnamed="refuse", keeps_unknown=True)
@_target_option
@click.option("--confirm", required=True, metavar="ID", help="The session's id again.")
@json_option
def destroy(app: App, session: str, target: str | None, confirm: str, as_json: bool) -> None:
    """End one and delete its checkout, with any work in it."""
    session_id = _orphan_id(app, session, target)
    if confirm not in (session, session_id):
        raise click.UsageError("--confirm must repeat the session's id.")
    path = route("recover", session_id, "destroy")
    response = app.client.request("POST", path, Confirmation(confirm=session_id))
    if as_json:
        print_json(response)
    else:
        note(f"Destroyed {session_id}.")


def _orphans(client: Client, target: str | None) -> list[OrphanedWorkerView]:
    found = client.get("/recover", OrphanedWorkerList)
    for target_id, problem in found.unsearched.items():
        if target in (None, target_id):
            note(f"The target {target_id} was not searched: {one_line(problem)}")
    return [each for each in found.workers if target in (None, each.target_id)]


def _orphan_id(app: App, prefix: str, target: str | None) -> str:
    ids = [each.session_id for each in _orphans(app.client, target)]
    matches = [each for each in ids if prefix and each.startswith(prefix)]
    if len(matches) != 1:
        scanning = app.command_line("recover scan")
        raise Failure(f"{len(matches)} orphaned workers match {prefix!r}; `{scanning}` lists them")
    return matches[0]


def _instances(app: App) -> Iterator[tuple[str | None, Client]]:
    environ = {name: value for name, value in os.environ.items() if name != "MJ_INSTANCE"}
    named = os.path.join(Locations.find(environ).data_dir, "instances")
    for instance in [None, *sorted(os.listdir(named) if os.path.isdir(named) else [])]:
        locations = Locations.find(environ, instance)
        yield instance, Client(locations.socket, Launcher(locations, environ).start)


def _row(instance: str | None, worker: OrphanedWorkerView) -> tuple[object, ...]:
    return (
        worker.session_id,
        instance or "-",
        worker.target_id,
        {True: "running", False: "stopped", None: "elsewhere"}[worker.running],
        _REASONS[worker.reason],
        one_line(worker.title or ""),
    )


recover.add_command(adopt)
recover.add_command(destroy)
