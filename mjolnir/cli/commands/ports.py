"""`mj ports`."""

import re
import socket
from contextlib import suppress

import click

from mjolnir.cli.app import App
from mjolnir.cli.display.output import Failure, note, print_json, print_table, say
from mjolnir.cli.options.session import session_command
from mjolnir.cli.options.shared import json_option
from mjolnir.client.api import route
from mjolnir.client.json_object import read
from mjolnir.client.shapes import PortList

_FORWARDING = re.compile(r"(?:([0-9]{1,5}):)?([0-9]{1,5})")


@session_command(prefer=lambda each: each.lifecycle == "live")
@click.option(
    "--forward",
    metavar="[LOCAL:]PORT",
    help="Serve one of them on 127.0.0.1 until interrupted, and print that address.",
)
@click.option("--revoke", is_flag=True, help="End the addresses that were given out.")
@json_option
def ports(app: App, session: str, forward: str | None, revoke: bool, as_json: bool) -> None:
    """List the ports that a session listens on, each with an address to open in a browser."""
    if [forward is not None, revoke, as_json].count(True) > 1:
        raise click.UsageError("Give only one of --forward, --revoke and --json.")
    if forward is not None:
        _forward(app, session, *_parsed(forward))
    elif revoke:
        app.client.request("POST", route("sessions", session, "ports", "revoke"), {})
        note(f"Its addresses no longer work. For new ones: {app.command_line('ports', session)}")
    else:
        _list(app.client.request("GET", route("sessions", session, "ports")), as_json)


def _list(response: bytes, as_json: bool) -> None:
    if as_json:
        print_json(response)
    elif found := read(response, PortList).ports:
        rows = [(each.port, each.program, each.url) for each in found]
        print_table(rows, ("PORT", "PROGRAM", "URL"))
    else:
        note("Nothing in this session listens on a port.")


def _parsed(forwarding: str) -> tuple[int | None, int]:
    match = _FORWARDING.fullmatch(forwarding.strip())
    if not match or int(match[1] or 0) > 65535 or not 0 < int(match[2]) <= 65535:
        raise click.UsageError("--forward takes a port, or LOCAL:PORT, as in 8000:5173.")
    return None if match[1] is None else int(match[1]), int(match[2])


def _forward(app: App, session: str, local: int | None, port: int) -> None:
    from mjolnir.cli.sessions.forwarding import forward

    listening = app.client.get(route("sessions", session, "ports"), PortList).ports
    if port not in [each.port for each in listening]:
        note(f"Nothing in this session listens on port {port} yet.")
    with _listener(local, port) as listener:
        say(f"127.0.0.1:{listener.getsockname()[1]}")
        note(f"That address leads to the session's port {port}, until you press Ctrl-C.")
        forward(app.client, listener, route("sessions", session, "ports", str(port), "stream"))


def _listener(local: int | None, port: int) -> socket.socket:
    """Unless one was chosen, at the session's own number if that is free."""
    if local is not None:
        try:
            return socket.create_server(("127.0.0.1", local))
        except OSError as error:
            raise Failure(f"cannot listen on port {local}: {error.strerror}") from None
    # Without SO_REUSEADDR, by which macOS would let this take the place of the server itself.
    listener = socket.socket()
    with suppress(OSError):
        listener.bind(("127.0.0.1", port))
    if not listener.getsockname()[1]:
        listener.bind(("127.0.0.1", 0))
    listener.listen()
    return listener
