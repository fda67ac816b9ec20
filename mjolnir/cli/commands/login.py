"""Signing in to an agent's provider."""

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.parameters import complete_profile


@click.command()
@click.option(
    "--profile", metavar="ID", shell_complete=complete_profile, help="Needed if there are several."
)
@click.option(
    "--setup-token", is_flag=True, help="Make and store a long-lived token (Claude only)."
)
@pass_app
def login(app: App, profile: str | None, setup_token: bool) -> None:
    """Sign a profile in, with its agent's own login."""
    from mjolnir.cli.machine.accounts import sign_in, store_setup_token

    (store_setup_token if setup_token else sign_in)(app, profile)
