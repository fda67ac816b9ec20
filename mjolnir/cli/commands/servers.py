"""`mj acp` and `mj mcp`, which serve an editor or an agent on stdio."""

import signal
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.options.new_session import create_request, launch_options
from mjolnir.cli.sessions.creating import with_workspace


@click.command()
@launch_options()
@click.option(
    "--on-exit",
    type=click.Choice(["keep", "suspend", "destroy"]),
    default="keep",
    help="What becomes of the sessions when the editor leaves. The default is keep.",
)
@pass_app
def acp(app: App, /, on_exit: str, **flags: Any) -> None:
    """Be an editor's agent, over the Agent Client Protocol on stdio.

    Each conversation is a session, made with these options in the editor's directory.
    """
    from mjolnir.cli.acp.agent import EditorAgent
    from mjolnir.cli.acp.exit_policy import apply_exit_policy
    from mjolnir.cli.jsonrpc import Stdio

    request = with_workspace(app, create_request(flags))
    stdio = Stdio()
    agent = EditorAgent(app, stdio.peer, request)
    with suppress(KeyboardInterrupt):
        _on_signals(_stop_serving)
        stdio.serve(agent.methods)
        _on_signals(signal.SIG_IGN)
    if on_exit != "keep" and not apply_exit_policy(app, on_exit, *agent.close()):
        click.get_current_context().exit(1)


def _stop_serving(number: int, frame: object) -> None:
    _on_signals(signal.SIG_IGN)
    raise KeyboardInterrupt


def _on_signals(handler: Callable[[int, Any], None] | signal.Handlers) -> None:
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, handler)


@click.command()
@pass_app
def mcp(app: App) -> None:
    """Let any agent run sessions, as an MCP server on stdio."""
    from mjolnir.cli.jsonrpc import Stdio
    from mjolnir.cli.mcp.comment_tools import CommentTools
    from mjolnir.cli.mcp.history_tools import HistoryTools
    from mjolnir.cli.mcp.landing_tools import LandingTools
    from mjolnir.cli.mcp.reading_tools import ReadingTools
    from mjolnir.cli.mcp.server import Server
    from mjolnir.cli.mcp.session_tools import SessionTools
    from mjolnir.cli.mcp.task_tools import TaskTools

    # This also starts the daemon, before several calls at once could each find none.
    app.home_workspace_id()
    groups = SessionTools, ReadingTools, HistoryTools, CommentTools, LandingTools, TaskTools
    tools = [tool for group in groups for tool in group(app).tools]
    Stdio().serve(Server(tools).methods)
