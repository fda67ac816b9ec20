"""`mj ui`, which changes what the open dashboards show."""

import json
import os
from typing import Any

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.display.output import counted, print_json, say
from mjolnir.cli.options.session import session_command
from mjolnir.cli.options.shared import json_option
from mjolnir.client.json_object import as_dict, read
from mjolnir.client.shapes import ConfigEdit, UiAction, UiReceipt, UiRequest


@click.group()
def ui() -> None:
    """Change what the open dashboards show."""


@ui.command()
@click.argument("name", metavar="PANE", type=click.Choice(["sessions", "targets", "profiles"]))
@click.argument("size", metavar="SIZE", type=click.Choice(["minimized", "standard", "maximized"]))
@json_option
@pass_app
def pane(app: App, name: Any, size: Any, as_json: bool) -> None:
    """Make the sessions, targets or profiles pane minimized, standard or maximized."""
    _request(app, UiAction(kind="pane_size", pane=name, size=size), as_json)


@session_command()
@click.option("--right", is_flag=True, help="Beside the conversation that is open.")
@click.option("--below", is_flag=True, help="Under the conversation that is open.")
@json_option
def show(app: App, session: str, right: bool, below: bool, as_json: bool) -> None:
    """Open a session's conversation."""
    if right and below:
        raise click.UsageError("Give --right or --below, not both.")
    placement: Any = "right" if right else "below" if below else "main"
    action = UiAction(kind="show_session", session_id=session, placement=placement)
    _request(app, action, as_json)


ui.add_command(show)


@ui.command()
@click.argument("changes", metavar="KEY=VALUE...", nargs=-1, required=True)
@json_option
@pass_app
def settings(app: App, changes: tuple[str, ...], as_json: bool) -> None:
    """Open Settings with changes filled in, for the person to save.

    KEY is dotted, as in notify.bell. VALUE is JSON if it parses, and otherwise text.
    """
    _request(app, UiAction(kind="stage_settings", edits=tuple(map(_edit, changes))), as_json)


def _edit(change: str) -> ConfigEdit:
    key, separator, text = change.partition("=")
    if not separator:
        raise click.UsageError(f"{change!r} is not KEY=VALUE, as in notify.bell=false.")
    try:
        value = json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        value = text
    edit = ConfigEdit(path=tuple(_path(key)), value=value)
    # Null removes the key, so it must not be left out.
    as_dict(edit)["value"] = value
    return edit


def _path(key: str) -> list[str]:
    """As TOML reads it, so that an id with a dot in it can be quoted."""
    import tomllib

    try:
        table = tomllib.loads(f"{key} = 0")
    except ValueError:
        raise click.UsageError(f"{key!r} is not a dotted key, such as notify.bell.") from None
    path = []
    while isinstance(table, dict) and table:
        name, table = table.popitem()
        path.append(name)
    return path


def _request(app: App, action: UiAction, as_json: bool) -> None:
    body = UiRequest(action=action, from_session_id=os.environ.get("MJ_SESSION_ID") or None)
    answer = app.client.request("POST", "/ui/requests", body)
    if as_json:
        print_json(answer)
        return
    caveat = " Nothing changes until it is saved there." if action.edits else ""
    say(f"Sent to {counted(read(answer, UiReceipt).dashboards, 'dashboard')}.{caveat}")
