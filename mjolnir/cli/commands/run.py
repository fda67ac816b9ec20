"""`mj run` and `mj attach`, which give an agent a task and watch it work."""

from typing import Any

import click

from mjolnir.cli.app import SHORT_ID, App, pass_app
from mjolnir.cli.display.outcome import explanation, succeeded
from mjolnir.cli.display.output import Failure, note, say, warn
from mjolnir.cli.display.run_summary import print_commands
from mjolnir.cli.options.new_session import create_request, launch_options
from mjolnir.cli.options.session import Naming, choose, find, naming_next_step, session_command
from mjolnir.cli.options.shared import (
    attach_option,
    command_id_option,
    require_text,
    session_option,
    text_input,
)
from mjolnir.cli.sessions.creating import create, with_defaults, with_project
from mjolnir.cli.sessions.following import Follower, end_of_last_turn, is_busy
from mjolnir.client.api import new_command_id, route
from mjolnir.client.json_object import merged, read
from mjolnir.client.shapes import Accepted, CreateRequest, PromptRequest


@click.command()
@text_input()
@attach_option
@session_option("Continue this session instead of making one.")
@click.option("-c", "--continue", "latest", is_flag=True, help="Continue the latest session here.")
@click.option("-d", "--detach", is_flag=True, help="Print the session's id, and do not watch.")
@launch_options()
@command_id_option
@pass_app
def run(
    app: App,
    /,
    text: str | None,
    text_file: str | None,
    session: str | None,
    latest: bool,
    detach: bool,
    **flags: Any,
) -> None:
    """Give an agent a task in this repository and watch it work.

    The agent works in a private clone. TEXT may be - for standard input.
    Ctrl-C leaves the agent working, and `mj attach` comes back to it.
    """
    task, request = require_text(text, text_file), create_request(flags)
    attachments, command_id = flags["attachments"], flags["command_id"]
    if not task.strip():
        raise click.UsageError("The task is empty.")
    if session is None and not latest:
        first = CreateRequest(prompt=task, attachments=attachments, command_id=command_id)
        session = _create(app, merged(request, first), detach)
        return _leave(app, session) if detach else Follower(app, session).follow(after_seq=0)
    if request:
        raise click.UsageError("To continue a session, the options for a new one do not apply.")
    found = app.session(choose(app, Naming()) if session is None else find(app, session, Naming()))
    prompt = PromptRequest(
        text=task, attachments=attachments, command_id=command_id or new_command_id()
    )
    with naming_next_step(app, found.id):
        accepted = app.reconnecting.call("POST", route("sessions", found.id, "prompt"), prompt)
    turn_id = read(accepted, Accepted).turn_id
    if detach:
        return _leave(app, found.id)
    if task.strip() == "/clear":
        return _await_clear(app, found.id, turn_id)
    return Follower(app, found.id, turn_id).follow(end_of_last_turn(found))


@session_command(prefer=is_busy)
def attach(app: App, session: str) -> None:
    """Watch a session from the start of its current turn.

    If none is named, one that is working comes first.
    """
    found = app.session(session)
    note(f"With {found.profile_id} on {found.target_id}. Ctrl-C detaches.")
    last = None if is_busy(found) else found.last_turn_outcome
    start = last.turn_start_position if last else None
    Follower(app, found.id).follow(end_of_last_turn(found) if start is None else start - 1)


def _create(app: App, request: CreateRequest, detach: bool) -> str:
    request = with_defaults(app, with_project(request))
    created = create(app, request)
    session = created.session_id
    agent, hint = request.profile_id or request.model, "" if detach else " Ctrl-C detaches."
    note(f"Session {session[:SHORT_ID]} with {agent} on {request.target_id}.{hint}")
    if notice := created.notice:
        warn(notice)
    return session


def _leave(app: App, session: str) -> None:
    say(session)
    commands = {
        app.command_line("attach", session): "watch it work",
        app.command_line("ps"): "see what needs you",
    }
    print_commands(commands, err=True)


def _await_clear(app: App, session: str, turn_id: int) -> None:
    """A clear is not a turn, so there is nothing to follow."""
    result = app.reconnecting.outcome(session, turn_id)
    if not succeeded(result):
        raise Failure(f"outcome {result.outcome}: {explanation(result)}")
    say("Context cleared.")
