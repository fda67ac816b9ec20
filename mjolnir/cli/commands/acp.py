"""Serving an editor."""

import signal
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click

from mjolnir.cli.acp.agent import Agent
from mjolnir.cli.acp.leaving import leave
from mjolnir.cli.app import App, pass_app
from mjolnir.cli.creating import with_workspace
from mjolnir.cli.jsonrpc import Stdio
from mjolnir.cli.launch import create_request, launch_options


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
    request = with_workspace(app, create_request(flags))
    stdio = Stdio()
    agent = Agent(app, stdio.peer, request)
    with suppress(KeyboardInterrupt):
        _on_signals(_stop_serving)
        stdio.serve(agent.methods)
        _on_signals(signal.SIG_IGN)
    if on_exit != "keep" and not leave(app, on_exit, *agent.close()):
        click.get_current_context().exit(1)


def _stop_serving(number: int, frame: object) -> None:
    _on_signals(signal.SIG_IGN)
    raise KeyboardInterrupt


def _on_signals(handler: Callable[[int, Any], None] | signal.Handlers) -> None:
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, handler)
