"""`mj hub`, which publishes to a hub and manages the one on this machine."""

import json
import socket
import time
from typing import IO, Any

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.commands.browsers import print_qr
from mjolnir.cli.display.output import Failure, note, print_json, print_table, say
from mjolnir.cli.options.shared import json_option
from mjolnir.client.api import Client, route
from mjolnir.client.errors import NotRunning
from mjolnir.client.json_object import given
from mjolnir.protocol import Json

_PUBLISH = "/relay/publish"
_LONGEST_LABEL = 80
_PATIENCE_SECONDS = 40


@click.group()
def hub() -> None:
    """See every machine's agents in one place.

    On each machine: enroll, status and leave. The rest are for the machine that runs
    `twistd mjolnir-hub`, where --workspace names one of the hub's workspaces.
    """


@hub.command()
@click.argument("invitation", metavar="URL")
@click.option("--label", default="", help="This machine's name on the hub, if not its host name.")
@click.option(
    "--ca",
    type=click.File(encoding="utf-8-sig", errors="replace"),
    help="Trust this authority's certificate, in place of the system's.",
)
@pass_app
def enroll(app: App, invitation: str, label: str, ca: IO[str] | None) -> None:
    """Publish to a hub, with a link from `mj hub invite`."""
    from mjolnir.cli.machine.hub_enrolment import redeem

    if app.remote:
        raise click.UsageError("Enrol on the daemon's machine, without --url or MJ_URL.")
    if len(label) > _LONGEST_LABEL:
        raise click.UsageError(f"--label is at most {_LONGEST_LABEL} characters.")
    authority = ca.read() if ca else ""
    # The code works only once, so the daemon must be there to take the token.
    app.client.request("GET", _PUBLISH)
    address, token = redeem(invitation, label or socket.gethostname(), authority)
    settings = {"enabled": True, "url": address, "token": token, "label": label, "ca": authority}
    link = json.loads(app.client.request("PUT", _PUBLISH, settings))
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while link.get("state") == "connecting" and "error" not in link and time.monotonic() < deadline:
        time.sleep(0.05)
        link = app.client.get(_PUBLISH, Json)
    if link.get("state") != "connected":
        why = link.get("error", "the hub has not answered")
        raise Failure(f"enrolled, but not connected: {why}. The daemon keeps trying")
    _describe(app, link)


@hub.command()
@json_option
@pass_app
def status(app: App, as_json: bool) -> None:
    """Say whether this machine is publishing."""
    response = app.client.request("GET", _PUBLISH)
    if as_json:
        print_json(response)
    else:
        _describe(app, json.loads(response))


@hub.command()
@pass_app
def leave(app: App) -> None:
    """Stop publishing, and forget the token."""
    _describe(app, json.loads(app.client.request("PUT", _PUBLISH, {"enabled": False})))


@hub.command()
@json_option
@pass_app
def invite(app: App, as_json: bool) -> None:
    """Make a one-time link that enrols a machine."""
    workspace = given(workspace=app.workspace_name)
    if made := _ask(app, "POST", "/enroll/requests", workspace, as_json):
        note(f"On the other machine, within {made['expires_in'] // 60} minutes:")
        say(f"mj hub enroll {made['enroll_url']}")


@hub.command()
@json_option
@pass_app
def pair(app: App, as_json: bool) -> None:
    """Make a one-time code that pairs a phone or a browser."""
    if made := _ask(app, "POST", "/push/pairings", given(workspace=app.workspace_name), as_json):
        print_qr(made["pair_url"])
        say(made["pair_url"])
        note(f"Or type {made['code']} at the hub, within {made['expires_in'] // 60} minutes.")


@hub.command()
@click.argument("label")
@click.option(
    "--can",
    "rights",
    multiple=True,
    type=click.Choice(["read", "publish"]),
    help="A right to give it. With none, it keeps the first that it uses.",
)
@json_option
@pass_app
def issue(app: App, label: str, rights: tuple[str, ...], as_json: bool) -> None:
    """Issue a token, which is shown only now."""
    body = given(label=label, workspace=app.workspace_name, rights=rights)
    if made := _ask(app, "POST", "/tokens", body, as_json):
        say(made["token"])
        note(f"To revoke it: {app.command_line('hub revoke ' + made['token_id'])}")


@hub.command()
@json_option
@pass_app
def tokens(app: App, as_json: bool) -> None:
    """List the hub's tokens."""
    _list(
        app, "/tokens", "tokens", as_json, id="ID", created_at="ISSUED", rights="CAN", label="LABEL"
    )


@hub.command()
@click.argument("token_id", metavar="ID")
@pass_app
def revoke(app: App, token_id: str) -> None:
    """Revoke a token, and close its links."""
    _ask(app, "DELETE", route("tokens", token_id.strip()))
    say(f"Revoked {token_id}.")


@hub.command()
@json_option
@pass_app
def machines(app: App, as_json: bool) -> None:
    """List the machines that publish to the hub, and say which are offline."""
    columns = {
        "status": "STATUS",
        "since": "SINCE",
        "sessions": "SESSIONS",
        "daemon_label": "LABEL",
    }
    _list(app, "/hub", "daemons", as_json, **columns)


def _ask(app: App, method: str, path: str, body: Json | None = None, as_json: bool = False) -> Any:
    """The hub's answer, or None if that has been printed."""
    try:
        response = Client(app.locations.hub_socket).request(method, path, body)
    except NotRunning:
        raise Failure(
            f"no hub is running in {app.locations.hub_dir}; `twistd mjolnir-hub --auth` starts one"
        ) from None
    if as_json:
        print_json(response)
    return None if as_json else json.loads(response or b"{}")


def _list(app: App, path: str, noun: str, as_json: bool, **columns: str) -> None:
    answer = _ask(app, "GET", path)
    found = [each for each in answer[noun] if app.workspace_name in (None, each["workspace"])]
    columns = {"workspace": "WORKSPACE", **columns}
    if as_json:
        print_json(json.dumps({**answer, noun: found}).encode())
    elif found:
        rows = ([_cell(name, each[name]) for name in columns] for each in found)
        print_table(rows, list(columns.values()))
    else:
        note(f"The hub has no {noun}.")


def _cell(name: str, value: Any) -> object:
    if name == "rights":
        return ", ".join(value) or "-"
    if name == "status":
        return "online" if value == "connected" else "offline"
    if value is None:
        return "-"
    is_time = name in ("created_at", "since")
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(value)) if is_time else value


def _describe(app: App, link: Json) -> None:
    if not link["enabled"]:
        say("This machine is not publishing to a hub.")
        return
    why = f" ({link['error']})" if "error" in link else ""
    say(f"Publishing to {link['url']} as {link['daemonLabel']}: {link['state']}{why}")
    grant = app.command_line("permissions grant mjolnir")
    note(f"The hub gets what you let the monitor show. For sessions that Mjolnir runs: {grant}")
