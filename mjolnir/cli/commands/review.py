"""`mj review`, which starts a session's push review and shows its verdict."""

import click

from mjolnir.cli.app import App
from mjolnir.cli.display.output import print_json, print_table, say
from mjolnir.cli.options.session import session_command
from mjolnir.cli.options.shared import json_option
from mjolnir.client.api import LONG_SILENCE_SECONDS
from mjolnir.client.json_object import read
from mjolnir.client.shapes import ReviewStarted, ReviewStatus


@click.group()
def review() -> None:
    """Have other agents review a session's commits."""


@session_command()
@json_option
def start(app: App, session: str, as_json: bool) -> None:
    """Start a review of the committed work. The agent is sent the verdict."""
    path = app.session_route(session, "review")
    body = app.client.request("POST", path, {}, LONG_SILENCE_SECONDS)
    if as_json:
        print_json(body)
        return
    command = app.command_line("review status", read(body, ReviewStarted).session_id)
    say(f"Started a review. `{command}` shows its verdict.")


@session_command()
@json_option
def status(app: App, session: str, as_json: bool) -> None:
    """Show the latest review, its reviewers and its verdict."""
    body = app.client.request("GET", app.session_route(session, "review"))
    if as_json:
        print_json(body)
        return
    found = read(body, ReviewStatus)
    if (shown := found.review) is None:
        say(f"No review is open. Push review is {'on' if found.trigger == 'push' else 'off'}.")
        return
    say(f"{shown.status}.")
    rows = ((each.label, each.state, each.child_session_id or "") for each in shown.roles)
    print_table(rows, ("REVIEWER", "STATE", "SESSION"))
    if verdict := shown.verdict:
        say(f"\n{verdict.text}")
    for number, reason in enumerate(shown.overrides or (), 1):
        say(f"Finding {number} was overridden: {reason}")


review.add_command(start)
review.add_command(status)
