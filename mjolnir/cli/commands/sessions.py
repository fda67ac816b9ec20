"""`mj new`, `sessions` and `rename`, which create, list and name sessions."""

import time
from collections.abc import Iterator
from typing import Any

import click

from mjolnir.cli.app import DEFAULT_WORKSPACE, SHORT_ID, App, pass_app
from mjolnir.cli.display.outcome import warn_of_unsent
from mjolnir.cli.display.output import (
    Failure,
    duration,
    note,
    one_line,
    print_json,
    print_reply,
    print_table,
    size,
)
from mjolnir.cli.display.status import state_in_words, urgency
from mjolnir.cli.options.budgets import budget_in_words, hold_in_words, local_time, stalling_hold
from mjolnir.cli.options.new_session import create_request, launch_options
from mjolnir.cli.options.session import is_text, session_command
from mjolnir.cli.options.shared import (
    attach_option,
    command_id_option,
    json_option,
    read_text,
    text_input,
)
from mjolnir.cli.sessions.creating import (
    print_created,
    request_session,
    with_defaults,
    with_project,
)
from mjolnir.cli.sessions.wiki import show_instead
from mjolnir.client.api import route
from mjolnir.client.errors import Refused
from mjolnir.client.json_object import merged, read
from mjolnir.client.shapes import CreateRequest, Options, SessionChanges, SessionList, SessionView


@click.command()
@text_input()
@attach_option
@launch_options()
@command_id_option
@json_option
@pass_app
def new(app: App, /, text: str | None, text_file: str | None, as_json: bool, **flags: Any) -> None:
    """Create a session and print its id.

    Its project is the current directory, unless another is named. TEXT, or - for standard input,
    is its first prompt. This does not wait: `mj wait` does.
    """
    request, prompt = with_project(create_request(flags)), read_text(text, text_file)
    workspace_id = app.workspace_id(request.workspace_id) or _usual_workspace(app)
    rest = CreateRequest(
        prompt=prompt,
        attachments=flags["attachments"],
        workspace_id=workspace_id,
        command_id=flags["command_id"],
    )
    request = merged(request, rest)
    if not (request.profile_id or request.model or app.client.get("/options", Options).default):
        request = with_defaults(app, request)
    print_created(request_session(app, "/sessions", request), as_json)


@session_command(unnamed="none", keeps_unknown=True)
@click.option("--all", "everything", is_flag=True, help="Include sub-agents.")
@json_option
def sessions(app: App, session: str | None, everything: bool, as_json: bool) -> None:
    """List every session, or show one in full."""
    try:
        if session is None:
            path = route("sessions", all=everything, workspace_id=app.workspace_id())
        else:
            path = app.session_route(session)
        response = app.client.request("GET", path)
    except Refused as refusal:
        if session is None:
            raise
        show_instead(app, session, refusal, as_json)
        return
    if as_json:
        print_json(response)
    elif session is not None:
        print_table(row for row in _detail(read(response, SessionView)) if row[1])
        warn_of_unsent(app, read(response, SessionView))
    elif listed := read(response, SessionList).sessions:
        ordered = sorted(listed, key=lambda each: urgency(each.status))
        print_table(map(_row, ordered), ("ID", "STATE", "PROFILE", "TARGET", "TITLE"))
    else:
        note(f'No sessions yet. Start one with: {app.command_line("run")} "TASK"')


@session_command(unnamed="only", is_argument=is_text)
@click.argument("title")
@json_option
def rename(app: App, session: str, title: str, as_json: bool) -> None:
    """Give a session another title, by which commands can name it."""
    response = app.client.request("PATCH", route("sessions", session), SessionChanges(title=title))
    renamed = read(response, SessionView)
    print_reply(
        response, as_json, f"{renamed.id[:SHORT_ID]} is now: {one_line(renamed.title, 120)}"
    )


def _usual_workspace(app: App) -> str:
    """As for `mj run`, but a default one is not made beside several that a script has made."""
    names = [each.name for each in app.workspaces()]
    if len(names) > 1 and DEFAULT_WORKSPACE not in names:
        listed = ", ".join(names)
        raise Failure(f"there are several workspaces ({listed}); name one with --workspace")
    return app.home_workspace_id()


def _row(session: SessionView) -> tuple[str, ...]:
    return (
        session.id[:SHORT_ID],
        state_in_words(session),
        session.profile_id,
        session.target_id,
        one_line(session.title, 50),
    )


def _activity(session: SessionView) -> Iterator[tuple[str, object]]:
    activity, now_ms = session.activity_state, time.time() * 1000
    if heard := activity.last_activity_at_ms:
        yield "silent for", duration(now_ms - heard)
    if activity.state == "retry":
        yield "retry", "armed: the last request will be sent again, so send no prompt"
    if hold := session.hold:
        yield "held", hold_in_words(hold)
    if recovery := session.quota_recovery:
        yield "continues", f"at {local_time(recovery.resume_at_ms)}, once there is quota again"
    for task in session.background_tasks:
        age = duration(now_ms - task.started_at_ms)
        facts = age if task.can_stop else f"{age}, cannot be stopped"
        yield "task", f"{task.id}: {one_line(task.command)} ({facts})"
    for request in session.pending_elicitations:
        yield "question", f"{request.id}: {one_line(request.message)}"


def _detail(session: SessionView) -> Iterator[tuple[str, object]]:
    yield "id", session.id
    yield "title", session.title
    yield "parent", session.parent_session_id
    yield "state", state_in_words(session)
    yield "progress", None if stalling_hold(session) else session.progress
    yield "error", session.error
    yield "lost", session.lost_work
    yield from (("checkout", notice) for notice in session.checkout_notices or ())
    yield from _activity(session)
    if turn := session.last_turn_outcome:
        evidence = turn.outcome
        reason = evidence.stop_reason or evidence.message
        yield "last turn", f"{turn.accepted_ordinal}: {reason or evidence.kind}"
    yield "profile", f"{session.profile_id} ({session.harness_kind})"
    for option in session.config_options:
        yield option.key, option.current
    yield "budget", budget_in_words(session.budget)
    yield "target", session.target_id
    yield "project", session.project_directory
    yield "directory", session.directory
    if saved := session.checkpoint:
        yield "checkpoint", f"{saved.created_at}, {size(saved.bytes)}"
    yield "checkpoint error", session.checkpoint_error
    yield "workspace", session.workspace_id
    yield "created", session.created_at
    yield "updated", session.updated_at
