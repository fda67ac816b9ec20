"""`mj import` and `mj handoff`, which pass a session between a terminal and the daemon."""

import click

from mjolnir.cli.app import App, pass_app
from mjolnir.cli.display.output import note, one_line, print_json, say
from mjolnir.cli.options.session import session_command
from mjolnir.cli.options.shared import command_id_option, complete_profile, json_option
from mjolnir.cli.sessions.creating import print_created, request_session
from mjolnir.client.api import LONG_SILENCE_SECONDS
from mjolnir.client.json_object import read
from mjolnir.client.shapes import Adopted, ImportRequest, NativeCommand


@click.command("import")
@click.argument("harness", type=click.Choice(["claude", "codex", "opencode", "gemini"]))
@click.argument("named", metavar="[ID]", required=False)
@click.option("-s", "--session", metavar="ID", help="The same as ID.")
@click.option("--latest", is_flag=True, help="The one that changed last.")
@click.option(
    "--profile",
    "profile_id",
    metavar="ID",
    shell_complete=complete_profile,
    help="Look only in this profile's home.",
)
@click.option("--bundle", "bundle_id", metavar="ID", help="Add this bundle's other repositories.")
@click.option("--title", help="A title for the session.")
@click.option("--allow-dirty", "--dirty", "dirty", is_flag=True, help="Copy uncommitted work too.")
@click.option(
    "--allow-omitted-non-git",
    "in_place",
    is_flag=True,
    help="If its directory has no Git, go on in that directory itself.",
)
@command_id_option
@json_option
@pass_app
def import_(
    app: App,
    /,
    harness: str,
    named: str | None,
    session: str | None,
    latest: bool,
    dirty: bool,
    in_place: bool,
    as_json: bool,
    **settings: str | None,
) -> None:
    """Take over a session that you started by hand, and print its id.

    ID is the agent's own, or as `mj ps` shows it. It becomes a suspended session, with its
    conversation. The original is left as it is.
    """
    if latest + (named is not None) + (session is not None) != 1:
        raise click.UsageError("Give either an ID or --latest.")
    session = named if session is None else session
    request = ImportRequest(
        harness=harness,
        profile_id=settings["profile_id"],
        bundle_id=settings["bundle_id"],
        title=settings["title"],
        command_id=settings["command_id"],
        session=session and session.removeprefix("…"),
        latest=latest,
        include_uncommitted=dirty,
        allow_omitted_non_git=in_place,
        workspace_id=app.home_workspace_id(),
    )
    response = request_session(app, "/imports", request)
    print_created(response, as_json)
    if as_json:
        return
    made = read(response, Adopted)
    note(f'Imported "{one_line(made.title)}" from {one_line(made.directory, 200)}.')
    note(f"To go on with it: {app.command_line('resume', made.session_id)}")


@session_command(unnamed="only")
@json_option
def handoff(app: App, session: str, as_json: bool) -> None:
    """Print the command that continues a session in a terminal.

    The session's own agent is stopped until `mj restart` takes the session back.
    """
    path = app.session_route(session, "handoff")
    response = app.client.request("POST", path, {}, LONG_SILENCE_SECONDS)
    if as_json:
        print_json(response)
        return
    found = read(response, NativeCommand)
    say(found.shell_command)
    if names := found.profile_variables:
        note(f"Its profile also sets {', '.join(names)}, which the command leaves out.")
    note(f"Once you have quit, take it back with: {app.command_line('restart', session)}")
