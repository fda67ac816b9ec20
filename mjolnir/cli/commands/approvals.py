"""`mj approvals`, for what an agent was told not to ask again."""

import click

from mjolnir.cli.app import App
from mjolnir.cli.display.output import note, print_json, say
from mjolnir.cli.options.session import session_command
from mjolnir.cli.options.shared import json_option
from mjolnir.client.api import route
from mjolnir.client.json_object import read
from mjolnir.client.shapes import ApprovalChoice, ApprovalList


@session_command()
@click.option("--revoke", metavar="RULE", help="Have later sessions ask about this again.")
@json_option
def approvals(app: App, session: str, revoke: str | None, as_json: bool) -> None:
    """List what you told an agent not to ask again, or take one back.

    The rules are those of the session's project and kind of agent.
    """
    path = route("sessions", session, "approvals")
    if revoke is not None:
        app.client.request("POST", f"{path}/revoke", ApprovalChoice(rule=revoke))
    response = app.client.request("GET", path)
    if as_json:
        print_json(response)
    elif rules := read(response, ApprovalList).rules:
        say("\n".join(rules))
    else:
        note("Mjolnir keeps no approvals for this agent in this project.")
