"""Finding the notes that a project's sessions leave for each other."""

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.output import print_json, print_table, say
from mjolnir.cli.parameters import json_option, session_option
from mjolnir.client.json_object import read
from mjolnir.client.shapes import MemoryView


@click.command()
@session_option()
@json_option
@pass_app
def memory(app: App, session: str, as_json: bool) -> None:
    """Show where the project's memory is kept, and list its documents."""
    body = app.client.request("GET", app.session_route(session, "memory"))
    if as_json:
        print_json(body)
        return
    found = read(body, MemoryView)
    say(found.directory)
    if rows := [(each.path, str(each.bytes)) for each in found.documents]:
        print_table(rows, ("DOCUMENT", "BYTES"))
    if not found.enabled:
        say("This session is not given it.")
