"""`mj open`, `phone` and `browsers`, which sign a browser in to the viewer and out."""

import io
import webbrowser

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.display.output import note, one_line, print_json, print_table, say, warn
from mjolnir.cli.options.shared import json_option
from mjolnir.client.api import route
from mjolnir.client.json_object import read
from mjolnir.client.shapes import BrowserList, Invitation, TailnetStatus, Ticket

# Longer than the daemon waits for a certificate.
_TAILNET_SECONDS = 240


@click.command()
@click.option("--print", "only_print", is_flag=True, help="Print the link, and open nothing.")
@pass_app
def open(app: App, only_print: bool) -> None:
    """Open the viewer in a browser, signed in."""
    ticket = app.client.post("/sign-in/tickets", {}, Ticket)
    link = app.remote.url + ticket.path if app.remote else ticket.link
    if not only_print and webbrowser.open(link):
        note(f"Opened {link.removesuffix(ticket.path)}")
    else:
        say(link)
        note(f"This link signs one browser in, within {ticket.expires_in_secs} seconds.")


@click.command()
@json_option
@pass_app
def phone(app: App, as_json: bool) -> None:
    """Show the QR code and six digits that sign a phone in."""
    tailnet = app.client.get("/tailnet", TailnetStatus)
    if tailnet.state in ("checking", "unavailable"):
        note("Asking Tailscale...")
        tailnet = read(
            app.client.request("POST", "/tailnet/check", {}, _TAILNET_SECONDS), TailnetStatus
        )
    response = app.client.request("GET", "/sign-in")
    if as_json:
        print_json(response)
        return
    invitation = read(response, Invitation)
    if invitation.remote:
        print_qr(invitation.link)
    print_table([("viewer", invitation.url), ("code", invitation.code)])
    if seconds := invitation.locked_secs:
        warn(f"Wrong guesses have locked the code for {seconds} seconds. Links still work.")
    if not invitation.remote:
        warn(f"Only this machine can reach the viewer: {tailnet.problem}")


@click.command()
@click.option("--revoke", "ids", multiple=True, metavar="ID", help="Sign this browser out.")
@click.option("--revoke-all", is_flag=True, help="Sign all out, and replace the code and QR link.")
@json_option
@pass_app
def browsers(app: App, ids: tuple[str, ...], revoke_all: bool, as_json: bool) -> None:
    """List the viewer's browsers, or sign some out."""
    for path in ["/browsers"] if revoke_all else [route("browsers", each) for each in ids]:
        app.client.request("DELETE", path)
    response = app.client.request("GET", "/browsers")
    if as_json:
        print_json(response)
    elif found := read(response, BrowserList).browsers:
        rows = [
            (each.id, each.signed_in_at, each.address, one_line(each.user_agent, 200))
            for each in found
        ]
        print_table(rows, ("ID", "SIGNED IN", "FROM", "BROWSER"))
    else:
        note("No browser is signed in.")


def print_qr(text: str) -> None:
    import segno

    drawing = io.StringIO()
    segno.make_qr(text).terminal(drawing, compact=True)
    # Its blocks are the light squares, whatever the terminal's own colours are.
    for line in drawing.getvalue().splitlines():
        say(line, fg="bright_white", bg="black")
