"""`mj api-info` and `mj github-token`, which print what another program needs to connect."""

import json
import ssl
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urlsplit

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.display.output import Failure, print_json, print_reply, print_table
from mjolnir.cli.options.shared import json_option
from mjolnir.client.api import (
    API_VERSION,
    LONG_SILENCE_SECONDS,
    PREFIX,
    Client,
    check_version,
    route,
)
from mjolnir.client.errors import NotRunning
from mjolnir.client.json_object import given, read
from mjolnir.client.shapes import DaemonStatus, GitHubToken

_PROBE_SECONDS = 10


@click.command()
@json_option
@pass_app
def api_info(app: App, as_json: bool) -> None:
    """Print the HTTP API's address and token file."""
    restart = f"`{app.command_line('daemon restart')}`"
    try:
        daemon = Client(app.locations.socket).get("/daemon", DaemonStatus, _PROBE_SECONDS)
    except NotRunning as error:
        raise Failure(f"{error}; `{app.command_line('daemon start')}` starts it") from None
    viewer = daemon.viewer
    if viewer.state == "disabled":
        raise Failure(
            "the API is not served because the viewer is disabled; set enabled = true under "
            f"[phone] in {daemon.config_file} and run {restart}"
        )
    if viewer.url is None:
        raise Failure(f"cannot connect to the API: {viewer.problem}")
    base_url, token_file = viewer.url + PREFIX, daemon.token_file
    check_version(_probe(base_url))
    if problem := _token_problem(token_file):
        raise Failure(f"the API token is missing: {token_file}: {problem}; {restart} makes one")
    tailnet_url = daemon.tailnet.url and daemon.tailnet.url + PREFIX
    found = given(base_url=base_url, tailnet_url=tailnet_url, token_file=token_file)
    if as_json:
        print_json(json.dumps({**found, "version": int(API_VERSION)}).encode())
    else:
        rows = [(name.replace("_", " "), value) for name, value in found.items()]
        print_table([*rows, ("version", f"Mjolnir API {API_VERSION}")])


def _probe(base_url: str) -> str | None:
    """The version header, which a 401 carries too: the token is not sent."""
    url = urlsplit(base_url)
    if url.scheme == "https":
        # Nothing secret passes, and the certificate may name another of this machine's addresses.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection: HTTPConnection = HTTPSConnection(
            url.netloc, timeout=_PROBE_SECONDS, context=context
        )
    else:
        connection = HTTPConnection(url.netloc, timeout=_PROBE_SECONDS)
    try:
        with closing(connection):
            connection.request("GET", f"{url.path}/workspaces")
            return connection.getresponse().getheader("Mj-Api-Version")
    except (OSError, HTTPException) as error:
        raise Failure(f"cannot connect to the API at {base_url}: {error}") from None


def _token_problem(token_file: str) -> str | None:
    try:
        with open(token_file, "rb") as token:
            return None if token.read().strip() else "the file is empty"
    except OSError as error:
        return error.strerror


@click.command()
@click.option("--owner", metavar="NAME", help="For all that the App may reach of this owner's.")
@click.option("--repo", metavar="OWNER/NAME", multiple=True, help="For this one. May be repeated.")
@json_option
@pass_app
def github_token(app: App, owner: str | None, repo: tuple[str, ...], as_json: bool) -> None:
    """Print a token of the GitHub App, which is a secret."""
    if (owner is None) == (not repo):
        raise click.UsageError("Give either --owner or --repo.")
    path = route("github-token", owner=owner, repo=list(repo))
    response = app.client.request("GET", path, timeout=LONG_SILENCE_SECONDS)
    print_reply(response, as_json, read(response, GitHubToken).token)
