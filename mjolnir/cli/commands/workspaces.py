"""`mj workspaces` and `mj options`, which list what a new session can be given."""

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.display.output import note, print_json, print_reply, print_table, say
from mjolnir.cli.options.shared import json_option
from mjolnir.client.json_object import read
from mjolnir.client.shapes import (
    Options,
    TargetOption,
    WorkspaceList,
    WorkspaceReply,
    WorkspaceRequest,
)


@click.group()
def workspaces() -> None:
    """List or create workspaces, which group sessions."""


@workspaces.command("list")
@json_option
@pass_app
def list_workspaces(app: App, as_json: bool) -> None:
    """List workspaces, the most recently opened first."""
    response = app.client.request("GET", "/workspaces")
    if as_json:
        print_json(response)
    elif listed := read(response, WorkspaceList).workspaces:
        rows = [(each.id, each.session_count, each.name) for each in listed]
        print_table(rows, ("ID", "SESSIONS", "NAME"))
    else:
        note(f"No workspaces yet. Make one with: {app.command_line('workspaces create NAME')}")


@workspaces.command("create")
@click.argument("name")
@json_option
@pass_app
def create_workspace(app: App, name: str, as_json: bool) -> None:
    """Create a workspace unless it exists, and print its id."""
    response = app.client.request("POST", "/workspaces", WorkspaceRequest(name=name))
    print_reply(response, as_json, read(response, WorkspaceReply).workspace.id)


@click.command()
@json_option
@pass_app
def options(app: App, as_json: bool) -> None:
    """List the profiles, targets and bundles on offer."""
    response = app.client.request("GET", "/options")
    if as_json:
        print_json(response)
        return
    offer = read(response, Options)
    profile, target = (it.profile_id, it.target_id) if (it := offer.default) else (None, None)

    def name(entry_id: str, default: str | None) -> str:
        return f"{entry_id} (default)" if entry_id == default else entry_id

    profiles = [(name(each.id, profile), each.harness) for each in offer.profiles]
    print_table(profiles, ("PROFILE", "AGENT"))
    say()
    targets = [(name(each.id, target), each.kind, _availability(each)) for each in offer.targets]
    print_table(targets, ("TARGET", "KIND", "AVAILABILITY"))
    if offer.bundles:
        say()
        bundles = [
            (each.id, ", ".join(repository.id for repository in each.repositories))
            for each in offer.bundles
        ]
        print_table(bundles, ("BUNDLE", "REPOSITORIES"))


def _availability(target: TargetOption) -> str:
    return ": ".join(filter(None, (target.availability, target.unavailable_reason)))
