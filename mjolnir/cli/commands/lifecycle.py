"""`mj suspend`, `resume`, `restart`, `checkpoint` and `fork`."""

from typing import Any

import click

from mjolnir.cli.app import SHORT_ID, App
from mjolnir.cli.display.output import note, print_json, say, size, warn
from mjolnir.cli.display.progress import progress_of
from mjolnir.cli.options.session import session_command
from mjolnir.cli.options.shared import (
    attach_option,
    command_id_option,
    destination_options,
    exclude_option,
    json_option,
    queue_option,
    read_text,
    text_input,
)
from mjolnir.cli.sessions.creating import print_created, request_session
from mjolnir.cli.sessions.lifecycle import await_success, note_left_out, place_of
from mjolnir.cli.sessions.wiki import restore
from mjolnir.client.api import LONG_SILENCE_SECONDS, Body, route
from mjolnir.client.json_object import if_set, read
from mjolnir.client.shapes import (
    CheckpointView,
    ForkRequest,
    Queue,
    RestoreRequest,
    ResumeRequest,
    Suspending,
    SuspendRequest,
    WikiSession,
)

workspace_id_option = click.option("--workspace-id", metavar="ID", help="Put it in this workspace.")


@session_command(unnamed="only", prefer=lambda each: each.lifecycle == "live")
@click.option(
    "-y",
    "--acknowledge-unpublished-work",
    "acknowledged",
    is_flag=True,
    help="Go ahead although some of the work is on no remote.",
)
@exclude_option
@json_option
def suspend(
    app: App, session: str, acknowledged: bool, exclude: tuple[str, ...], as_json: bool
) -> None:
    """Save a session's work, stop its agent and free its checkout."""
    request = SuspendRequest(
        acknowledge_unpublished_work=if_set(acknowledged), exclude=if_set(exclude)
    )
    if warning := read(_request(app, session, "suspend", request, as_json), Suspending).warning:
        warn(warning)
    found = await_success(app, session, "suspend", "suspended")
    note_left_out(found.checkpoint)
    if found.parent_session_id and not as_json:
        say(f"Stopped the sub-agent {session[:SHORT_ID]}.")
    elif not as_json:
        back = app.command_line("resume", session)
        say(f"Suspended {session[:SHORT_ID]}. To bring it back: {back}")


@session_command(prefer=lambda each: each.lifecycle == "suspended", unless="wiki")
@click.option("--wiki", metavar="ID", help="A conversation that `mj search` found.")
@click.option(
    "--project-directory", type=click.Path(), help="With --wiki: work in this project instead."
)
@destination_options
@workspace_id_option
@queue_option
@json_option
def resume(
    app: App,
    session: str | None,
    wiki: str | None,
    project_directory: str | None,
    profile_id: str | None,
    target_id: str | None,
    workspace_id: str | None,
    queue: Queue | None,
    as_json: bool,
) -> None:
    """Bring a suspended session back, with its work and conversation.

    With --wiki, a conversation that has no session gets a new one, whose id is printed. Its agent
    is given a summary, and none of the earlier files.
    """
    if session is not None and wiki is not None:
        raise click.UsageError("Give a session or --wiki, not both.")
    if wiki is not None:
        known = app.client.get(route("wiki", "sessions", wiki.strip()), WikiSession)
        if known.status != "mine":
            if queue is not None:
                raise click.UsageError("--queue does not apply: the wiki keeps no queued prompts.")
            wanted = RestoreRequest(
                profile_id=profile_id,
                target_id=target_id,
                workspace_id=workspace_id,
                project_directory=project_directory,
            )
            restore(app, known.wiki_id, wanted, as_json)
            return
        session = known.mjolnir_session_id
    if project_directory is not None:
        raise click.UsageError("A session that still exists keeps its own project directory.")
    assert session is not None
    request = ResumeRequest(
        profile_id=profile_id, target_id=target_id, workspace_id=workspace_id, queue=if_set(queue)
    )
    _request(app, session, "resume", request, as_json)
    found = await_success(app, session, "resume", "live")
    note_left_out(found.checkpoint)
    if not as_json:
        say(f"Resumed {session[:SHORT_ID]} with {place_of(found)}.")


@session_command(unnamed="only", prefer=lambda each: each.lifecycle == "live")
@json_option
def restart(app: App, session: str, as_json: bool) -> None:
    """Start a session's agent again, in the same checkout.

    A running turn is cancelled. The conversation and the queue are kept.
    """
    _request(app, session, "restart", {}, as_json)
    await_success(app, session, "restart", "live")
    if not as_json:
        say(f"Restarted {session[:SHORT_ID]}.")


@session_command()
@json_option
def checkpoint(app: App, session: str, as_json: bool) -> None:
    """Save and verify a recovery copy now."""
    saved = read(_request(app, session, "checkpoint", {}, as_json), CheckpointView)
    note_left_out(saved)
    if not as_json:
        say(f"Saved and verified a recovery copy ({size(saved.bytes)}).")


@session_command()
@text_input()
@attach_option
@destination_options
@workspace_id_option
@click.option("--title", help="A title for the new session.")
@click.option(
    "--before",
    "before_turn_id",
    metavar="TURN",
    type=click.IntRange(0),
    help="Copy it as it was just before this turn.",
)
@command_id_option
@json_option
def fork(
    app: App,
    /,
    session: str,
    text: str | None,
    text_file: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Copy a session, files and conversation, and print the new id.

    TEXT, or - for standard input, is the copy's first prompt. `mj wait` waits for that.
    """
    request = ForkRequest(**settings, prompt=read_text(text, text_file))
    with progress_of(app, session):
        response = request_session(app, route("sessions", session, "fork"), request)
    copy = print_created(response, as_json)
    found = await_success(app, copy, "fork", "live")
    note_left_out(found.checkpoint)
    if not as_json:
        note(f"The fork is live with {place_of(found)}.")


def _request(app: App, session: str, operation: str, request: Body, as_json: bool) -> bytes:
    path = route("sessions", session, operation)
    with progress_of(app, session):
        response = app.client.request("POST", path, request, LONG_SILENCE_SECONDS)
    if as_json:
        print_json(response)
    return response
