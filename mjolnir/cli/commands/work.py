"""Taking a session's work out."""

import sys

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.output import print_json, say, visible
from mjolnir.cli.parameters import json_option, session_option

_DIFF_SECONDS = 600
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command()
@session_option()
@click.option("--base", metavar="REVISION", help="Compare with this, not the starting commit.")
@json_option
@pass_app
def diff(app: App, session: str, base: str | None, as_json: bool) -> None:
    """Print all that a session changed, as a patch."""
    path = app.session_route(session, "diff", base=base, json=as_json or None)
    patch = app.client.request("GET", path, timeout=_DIFF_SECONDS)
    if as_json:
        print_json(patch)
    elif not sys.stdout.isatty():
        click.echo(patch, nl=False)
    elif patch:
        for line in visible(patch.decode(errors="replace")).removesuffix("\n").split("\n"):
            say(line, fg=_COLOURS.get(line[:1]), bold=line.startswith("diff "))
