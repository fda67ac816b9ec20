"""`mj destroy` and `mj forget`, which remove sessions and erase their conversations."""

import click

from mjolnir.cli.app import SHORT_ID, App, pass_app
from mjolnir.cli.display.output import Failure, counted, note, one_line, print_json, say, warn
from mjolnir.cli.display.question_form import can_ask
from mjolnir.cli.options.session import must_name, session_command
from mjolnir.cli.options.shared import complete_session, json_option, yes_option
from mjolnir.cli.sessions.lifecycle import await_removal
from mjolnir.client.api import LONG_SILENCE_SECONDS, route
from mjolnir.client.errors import OperationFailed, Refused
from mjolnir.client.json_object import if_set, read
from mjolnir.client.shapes import DestroyRequest, Forgotten, Losses, SessionView, WikiSession


@click.command()
@click.argument("named", metavar="[SESSION]...", nargs=-1, shell_complete=complete_session)
@click.option(
    "-s",
    "--session",
    "sessions",
    metavar="SESSION",
    multiple=True,
    shell_complete=complete_session,
    help="The same as SESSION. It may be repeated.",
)
@yes_option
@click.option("--abandon", is_flag=True, help="End it even if its host cannot be reached.")
@click.option("--delete-branch", is_flag=True, help="Not needed: a clone's branches go too.")
@json_option
@pass_app
def destroy(
    app: App,
    named: tuple[str, ...],
    sessions: tuple[str, ...],
    yes: bool,
    abandon: bool,
    delete_branch: bool,
    as_json: bool,
) -> None:
    """Remove sessions, with their checkouts and their work.

    At a terminal it names any work that exists nowhere else, and asks. The conversation stays in
    `mj search` until `mj forget` erases it.
    """
    if not (named or sessions):
        raise must_name(app)
    # All are found first, so that a mistyped id destroys nothing.
    found = {each.id: each for each in map(app.session, (*named, *sessions))}
    if not yes and can_ask() and sum([_show_losses(app, each) for each in found.values()]):
        _confirm(f"Destroy {'it' if len(found) == 1 else counted(len(found), 'session')}?")
    request = DestroyRequest(abandon=if_set(abandon), delete_branch=if_set(delete_branch))
    for session in found:
        _destroy(app, session, request, as_json)
        if not as_json:
            say(f"Destroyed {session}.")
    if abandon and not as_json:
        note(f"If its host comes back, `{app.command_line('recover scan')}` finds what is left.")


@session_command(unnamed="refuse", keeps_unknown=True)
@yes_option
@json_option
def forget(app: App, session: str, yes: bool, as_json: bool) -> None:
    """Erase a conversation from Mjolnir's files, and destroy its session.

    SESSION may also be an id that `mj search` shows. Forks, backups, project memory and the
    agent's own transcript in its home are separate copies, which stay.
    """
    from mjolnir.cli.files.dashboard_state import forget_drafts

    if not (yes or can_ask()):
        raise click.UsageError("This cannot be undone, so it needs --yes.")
    found = _existing(app, session)
    if not yes:
        if found is None:
            say(one_line(app.client.get(route("wiki", "sessions", session), WikiSession).title))
        elif not _show_losses(app, found):
            say(one_line(found.title))
        _confirm("Destroy it, and erase its conversation?" if found else "Erase it?")
    if found is not None:
        _destroy(app, found.id, DestroyRequest())
    path = route("wiki", "sessions", found.id if found else session, "forget")
    response = app.client.request("POST", path, {}, LONG_SILENCE_SECONDS)
    erased = read(response, Forgotten).ids
    if not app.remote:
        for each in erased:
            forget_drafts(app.locations.data_dir, each)
    if as_json:
        print_json(response)
    else:
        say(f"Forgot {erased[0]}.")
        note("Any fork or backup, and the agent's own transcript in its home, still have the text.")


def _existing(app: App, named: str) -> SessionView | None:
    try:
        return app.session(named)
    except Refused as refusal:
        if refusal.status == 404:
            return None
        raise


def _show_losses(app: App, session: SessionView) -> bool:
    """Whether there are any."""
    preview = app.client.post(route("sessions", session.id, "destroy", "preview"), {}, Losses)
    if preview.losses:
        say(f"{session.id[:SHORT_ID]}  {one_line(session.title)}", err=True, bold=True)
    for loss in preview.losses:
        warn(f"  {loss}")
    if preview.is_out_of_reach:
        note(f"  If its host is gone: {app.command_line('destroy --abandon', session.id)}")
    return bool(preview.losses)


def _destroy(app: App, session: str, request: DestroyRequest, as_json: bool = False) -> None:
    try:
        response = app.client.request("POST", route("sessions", session, "destroy"), request)
        if as_json:
            print_json(response)
        await_removal(app, session)
    except Refused as refusal:
        # A sub-agent has gone with its parent.
        if refusal.status != 404:
            raise
    except OperationFailed as failure:
        if request.abandon:
            raise
        again = app.command_line("destroy --abandon", session)
        raise Failure(f"{failure}\nIf its host is gone: {again}") from None


def _confirm(question: str) -> None:
    if not click.confirm(question, err=True):
        raise Failure("nothing was changed")
