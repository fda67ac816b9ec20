"""`mj models` and `mj set-config`, for a profile's models and a session's settings."""

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.display.output import note, one_line, print_json, print_table, say
from mjolnir.cli.options.session import session_command
from mjolnir.cli.options.shared import complete_profile, json_option
from mjolnir.client.api import LONG_SILENCE_SECONDS, route
from mjolnir.client.json_object import read
from mjolnir.client.shapes import Choice, Offer, SessionView, SettingRequest


@click.command()
@click.option(
    "--profile", required=True, metavar="ID", shell_complete=complete_profile, help="Whose models."
)
@click.option("--model", help="List this model's efforts, not the current one's.")
@click.option("--unrestricted", is_flag=True, help="Ignore the profile's `models` list.")
@json_option
@pass_app
def models(app: App, profile: str, model: str | None, unrestricted: bool, as_json: bool) -> None:
    """List a profile's models and efforts.

    The first time, this starts the agent, and may install it.
    """
    path = route("profiles", profile, "config", model=model, unrestricted=unrestricted or None)
    response = app.client.request("GET", path, timeout=LONG_SILENCE_SECONDS)
    if as_json:
        print_json(response)
        return
    offer = read(response, Offer)
    if offer.models:
        rows = [_row(each, each.value == offer.model) for each in offer.models]
        print_table(rows, ("", "MODEL", "ABOUT"))
    else:
        note("This agent offers no choice of model.")
    if offer.efforts:
        say()
        print_table([_row(each, False) for each in offer.efforts], ("", "EFFORT", "ABOUT"))


@session_command()
@click.option("--key", required=True, help="Such as model or effort; see `mj sessions SESSION`.")
@click.option("--value", required=True, help="One of the values that the agent offers.")
@json_option
def set_config(app: App, session: str, key: str, value: str, as_json: bool) -> None:
    """Change a session's model, effort or other setting."""
    path, request = app.session_route(session, "config"), SettingRequest(key=key, value=value)
    response = app.client.request("PATCH", path, request, LONG_SILENCE_SECONDS)
    if as_json:
        print_json(response)
    else:
        # All of them, since another model can bring another effort.
        options = read(response, SessionView).config_options
        print_table((each.key, each.current) for each in options)


def _row(choice: Choice, is_current: bool) -> tuple[str, ...]:
    name = choice.name if choice.name != choice.value else None
    about = ": ".join(filter(None, (name, choice.description)))
    return "*" if is_current else "", choice.value, one_line(about)
