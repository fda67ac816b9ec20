"""`mj new` and `mj sessions`, which create and list sessions."""

import time
from collections.abc import Iterator
from typing import Any

import click

from mjolnir.cli.app import SHORT_ID, App, pass_app
from mjolnir.cli.display.outcome import warn_of_unsent
from mjolnir.cli.display.output import (
    Failure,
    duration,
    note,
    one_line,
    print_json,
    print_table,
    size,
)
from mjolnir.cli.options.budgets import budget_in_words, hold_in_words, local_time, stalling_hold
from mjolnir.cli.options.new_session import create_request, launch_options
from mjolnir.cli.options.shared import (
    command_id_option,
    json_option,
    read_text,
    session_option,
    text_input,
)
from mjolnir.cli.sessions.creating import print_created, request_session
from mjolnir.cli.sessions.wiki import show_instead
from mjolnir.client.api import route
from mjolnir.client.errors import Refused
from mjolnir.client.json_object import merged, read
from mjolnir.client.shapes import CreateRequest, SessionList, SessionView

_ACTIVITIES = {"unknown": "{}, out of reach", "retry": "retrying", "background": "background work"}


@click.command()
@text_input()
@launch_options()
@command_id_option
@json_option
@pass_app
def new(app: App, /, text: str | None, text_file: str | None, as_json: bool, **flags: Any) -> None:
    """Create a session and print its id.

    TEXT, or - for standard input, is its first prompt. This does not wait: `mj wait` does.
    """
    request, prompt = create_request(flags), read_text(text, text_file)
    workspace_id = app.workspace_id(request.workspace_id) or _only_workspace(app)
    rest = CreateRequest(prompt=prompt, workspace_id=workspace_id, command_id=flags["command_id"])
    print_created(request_session(app, "/sessions", merged(request, rest)), as_json)


@click.command()
@session_option(required=False, text="Show this session in full.")
@click.option("--all", "everything", is_flag=True, help="Include sub-agents.")
@json_option
@pass_app
def sessions(app: App, session: str | None, everything: bool, as_json: bool) -> None:
    """List sessions, or show one."""
    if session is None:
        path = route("sessions", all=everything, workspace_id=app.workspace_id())
    else:
        path = app.session_route(session)
    try:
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
        print_table(map(_row, listed), ("ID", "STATUS", "PROFILE", "TARGET", "TITLE"))
    else:
        note(f'No sessions yet. Start one with: {app.command_line("run")} "TASK"')


def _only_workspace(app: App) -> str:
    workspaces = app.workspaces()
    if not workspaces:
        raise Failure(
            f"there is no workspace yet; `{app.command_line('workspaces create NAME')}` makes one"
        )
    if len(workspaces) > 1:
        names = ", ".join(each.name for each in workspaces)
        raise Failure(f"there are several workspaces ({names}); name one with --workspace")
    return workspaces[0].id


def _status(session: SessionView) -> str:
    status: str = session.chat_phase if session.lifecycle == "live" else session.lifecycle
    if session.state == "Parked":
        status = "parked"
    elif session.lifecycle == "live":
        status = _ACTIVITIES.get(session.activity_state.state, "{}").format(status)
    if queued := session.queued_prompts:
        status += f", {queued} {'held' if stalling_hold(session) else 'queued'}"
    if unsent := session.unsent_prompts:
        status += f", {unsent} unsent"
    return status + ", work lost" * bool(session.lost_work)


def _row(session: SessionView) -> tuple[str, ...]:
    return (
        session.id[:SHORT_ID],
        _status(session),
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
    yield "status", _status(session)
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
    yield "directory", session.directory
    if saved := session.checkpoint:
        yield "checkpoint", f"{saved.created_at}, {size(saved.bytes)}"
    yield "checkpoint error", session.checkpoint_error
    yield "workspace", session.workspace_id
    yield "created", session.created_at
    yield "updated", session.updated_at
