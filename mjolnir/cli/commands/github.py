"""Tokens of the configured GitHub App."""

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.output import print_json, say
from mjolnir.cli.parameters import json_option
from mjolnir.client.api import LONG_SILENCE_SECONDS, route
from mjolnir.client.json_object import read
from mjolnir.client.shapes import GitHubToken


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
    if as_json:
        print_json(response)
    else:
        say(read(response, GitHubToken).token)
