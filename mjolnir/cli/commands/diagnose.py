"""A bundle to attach to a bug report."""

import os

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.output import note, say
from mjolnir.cli.saving import whole_file


@click.command()
@click.option("--out", default="irrlicht-diag.tar.gz", show_default=True, metavar="FILE")
@pass_app
def diagnose(app: App, out: str) -> None:
    """Save versions, settings and the log for a bug report.

    Secrets are left out. It needs no daemon, and starts none.
    """
    from mjolnir.diagnostics.bundle import build_bundle

    with whole_file(out) as file:
        file.write(build_bundle(app.locations, os.environ))
    say(out)
    note("The log names your projects and hosts. Look through it before you share it.")
