"""The command that agents' hooks run."""

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.hook import forward


@click.command()
@click.argument("agent")
@click.option("--socket", metavar="PATH", help="The daemon's socket, if not this instance's.")
@pass_app
def hook_post(app: App, agent: str, socket: str | None) -> None:
    """Pass a hook's JSON from standard input to the daemon.

    It succeeds whether or not a daemon is running.
    """
    forward(agent, socket or app.locations.socket)
