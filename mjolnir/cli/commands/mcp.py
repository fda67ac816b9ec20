"""Serving an agent."""

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.jsonrpc import Stdio
from mjolnir.cli.mcp.driving import Driving
from mjolnir.cli.mcp.reading import Reading
from mjolnir.cli.mcp.server import Server


@click.command()
@pass_app
def mcp(app: App) -> None:
    """Let any agent run sessions, as an MCP server on stdio."""
    # This also starts the daemon, before several calls at once could each find none.
    app.home_workspace_id()
    Stdio().serve(Server([*Driving(app).tools, *Reading(app).tools]).methods)
