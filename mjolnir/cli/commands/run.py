"""`mj run` and `mj attach`, which give an agent a task and watch it work."""

import os
from typing import Any

import click

from mjolnir.cli.app import SHORT_ID, App, pass_app
from mjolnir.cli.display.outcome import explanation, succeeded
from mjolnir.cli.display.output import Failure, note, one_line, say, warn
from mjolnir.cli.options.new_session import create_request, launch_options
from mjolnir.cli.options.shared import (
    command_id_option,
    complete_session,
    require_text,
    session_option,
    text_input,
)
from mjolnir.cli.sessions.creating import create, with_defaults
from mjolnir.cli.sessions.following import Follower, end_of_last_turn, is_busy
from mjolnir.client.api import new_command_id, route
from mjolnir.client.json_object import merged, read
from mjolnir.client.shapes import Accepted, CreateRequest, PromptRequest


@click.command()
@text_input()
@session_option(required=False, text="Continue this session instead of making one.")
@launch_options()
@command_id_option
@pass_app
def run(
    app: App, /, text: str | None, text_file: str | None, session: str | None, **flags: Any
) -> None:
    """Give an agent a task in this repository and watch it work.

    The agent works in a private clone. TEXT may be - for standard input.
    Ctrl-C leaves the agent working, and `mj attach` comes back to it.
    """
    task, request = require_text(text, text_file), create_request(flags)
    if not task.strip():
        raise click.UsageError("The task is empty.")
    if session is None:
        request = merged(request, CreateRequest(prompt=task, command_id=flags["command_id"]))
        Follower(app, _create(app, request)).follow(after_seq=0)
        return
    if request:
        raise click.UsageError("With --session, the options for a new session do not apply.")
    found = app.session(session)
    prompt = PromptRequest(text=task, command_id=flags["command_id"] or new_command_id())
    accepted = app.reconnecting.call("POST", route("sessions", found.id, "prompt"), prompt)
    turn_id = read(accepted, Accepted).turn_id
    if task.strip() == "/clear":
        _await_clear(app, found.id, turn_id)
    else:
        Follower(app, found.id, turn_id).follow(end_of_last_turn(found))


@click.command()
@click.argument("named", metavar="[ID]", required=False, shell_complete=complete_session)
@session_option(required=False, text="The same as ID.")
@pass_app
def attach(app: App, named: str | None, session: str | None) -> None:
    """Watch a session from the start of its current turn.

    Without an ID, this is the newest session that is working, or else the newest.
    """
    if named is not None and session is not None:
        raise click.UsageError("Give ID or --session, not both.")
    prefix = session if named is None else named
    found = app.session(_newest(app) if prefix is None else prefix)
    note(f"Session {found.id[:SHORT_ID]} with {found.profile_id}: {one_line(found.title)}")
    last = None if is_busy(found) else found.last_turn_outcome
    start = last.turn_start_position if last else None
    Follower(app, found.id).follow(end_of_last_turn(found) if start is None else start - 1)


def _create(app: App, request: CreateRequest) -> str:
    if request.bundle_id is None:
        request = merged(CreateRequest(project_directory=os.getcwd()), request)
    request = with_defaults(app, request)
    created = create(app, request)
    session = created.session_id
    agent = request.profile_id or request.model
    note(f"Session {session[:SHORT_ID]} with {agent} on {request.target_id}. Ctrl-C detaches.")
    if notice := created.notice:
        warn(notice)
    return session


def _await_clear(app: App, session: str, turn_id: int) -> None:
    """A clear is not a turn, so there is nothing to follow."""
    result = app.reconnecting.outcome(session, turn_id)
    if not succeeded(result):
        raise Failure(f"outcome {result.outcome}: {explanation(result)}")
    say("Context cleared.")


def _newest(app: App) -> str:
    if not (sessions := app.sessions()):
        raise Failure(f'there are no sessions; start one with: {app.command_line("run")} "TASK"')
    return max(reversed(sessions), key=is_busy).id  # The list has the oldest first.
