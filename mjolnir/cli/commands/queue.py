"""`mj queue` and `mj clear-queue`, for the prompts that wait for their turn."""

import click

from mjolnir.cli.app import App
from mjolnir.cli.display.output import note, one_line, print_json, print_reply, print_table
from mjolnir.cli.options.session import session_command
from mjolnir.cli.options.shared import command_id_option, json_option, require_text
from mjolnir.client.api import route
from mjolnir.client.json_object import read
from mjolnir.client.shapes import CommandRequest, PromptEdit, QueueList

_TEXT_WIDTH = 160


@session_command(unnamed="only", prefer=lambda each: each.queued_prompts)
@click.option(
    "--edit", type=(click.IntRange(1), str), metavar="TURN TEXT", help="Replace one's text."
)
@click.option("--remove", type=click.IntRange(1), metavar="TURN", help="Cancel one.")
@json_option
def queue(
    app: App, session: str, edit: tuple[int, str] | None, remove: int | None, as_json: bool
) -> None:
    """List the prompts that have not started, or edit or remove one.

    TEXT may be - for standard input. The queue is printed as it stands afterwards.
    """
    path = route("sessions", session, "queued-prompts")
    if edit:
        app.client.request(
            "PATCH", f"{path}/{edit[0]}", PromptEdit(text=require_text(edit[1], None))
        )
    if remove:
        app.client.request("DELETE", f"{path}/{remove}")
    response = app.client.request("GET", path)
    if as_json:
        print_json(response)
    elif prompts := read(response, QueueList).prompts:
        rows = ((each.turn_id, one_line(each.text, _TEXT_WIDTH)) for each in prompts)
        print_table(rows, ("TURN", "PROMPT"))
    else:
        note("Nothing is queued.")


@session_command(unnamed="refuse")
@command_id_option
@json_option
def clear_queue(app: App, session: str, command_id: str | None, as_json: bool) -> None:
    """Cancel the prompts that have not started."""
    path = route("sessions", session, "queued-prompts", "clear")
    response = app.client.request("POST", path, CommandRequest(command_id=command_id))
    print_reply(response, as_json, "Cleared the queue.")
