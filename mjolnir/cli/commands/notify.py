"""Trying out the daemon's notifications."""

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.output import Failure, print_json, print_table
from mjolnir.cli.parameters import json_option
from mjolnir.client.json_object import read
from mjolnir.client.shapes import Deliveries


@click.command()
@json_option
@pass_app
def notify(app: App, as_json: bool) -> None:
    """Send a test notification every way that is set up."""
    response = app.client.request("POST", "/notify/test")
    deliveries = read(response, Deliveries).deliveries
    if as_json:
        print_json(response)
    elif deliveries:
        print_table((each.channel, each.error or "sent") for each in deliveries)
    if not deliveries:
        raise Failure(
            "there is nowhere to send it: turn on notifications in the viewer, or give [notify] "
            f"webhooks or a command in {app.locations.config_file}"
        )
    if any(each.error is not None for each in deliveries):
        raise Failure("not every notification was sent")
