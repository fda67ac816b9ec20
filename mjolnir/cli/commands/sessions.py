"""Making and listing sessions."""

import json
import time
from collections.abc import Iterator
from typing import Any

import click

from mjolnir.cli.app import SHORT_ID, App, pass_app
from mjolnir.cli.creating import request_session
from mjolnir.cli.launch import create_request, launch_options
from mjolnir.cli.limits import budget_in_words, hold_in_words, local_time, stalling_hold
from mjolnir.cli.losses import warn_of_unsent
from mjolnir.cli.output import (
    Failure,
    duration,
    note,
    one_line,
    print_json,
    print_table,
    say,
    size,
    warn,
)
from mjolnir.cli.parameters import (
    command_id_option,
    json_option,
    read_text,
    session_option,
    text_input,
)
from mjolnir.cli.wiki import show_instead
from mjolnir.client.api import given, route
from mjolnir.client.errors import Refused
from mjolnir.protocol import Json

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
    request = create_request(flags) | given(prompt=read_text(text, text_file))
    request["workspace_id"] = app.workspace_id(flags["workspace_id"]) or _only_workspace(app)
    response = request_session(app, "/sessions", request | given(command_id=flags["command_id"]))
    if as_json:
        print_json(response)
        return
    created = json.loads(response)
    say(created["session_id"])
    if notice := created.get("notice"):
        warn(notice)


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
        print_table(row for row in _detail(json.loads(response)) if row[1])
        warn_of_unsent(app, json.loads(response))
    elif listed := json.loads(response)["sessions"]:
        print_table(map(_row, listed), ("ID", "STATUS", "PROFILE", "TARGET", "TITLE"))
    else:
        note(f'No sessions yet. Start one with: {app.command_line("run")} "TASK"')


def _only_workspace(app: App) -> str:
    workspaces = app.client.get("/workspaces")["workspaces"]
    if not workspaces:
        raise Failure(
            f"there is no workspace yet; `{app.command_line('workspaces create NAME')}` makes one"
        )
    if len(workspaces) > 1:
        names = ", ".join(each["name"] for each in workspaces)
        raise Failure(f"there are several workspaces ({names}); name one with --workspace")
    return str(workspaces[0]["id"])


def _status(session: Json) -> str:
    status = session["chat_phase" if session["lifecycle"] == "live" else "lifecycle"]
    if session.get("state") == "Parked":
        status = "parked"
    elif session["lifecycle"] == "live":
        status = _ACTIVITIES.get(session["activity_state"]["state"], "{}").format(status)
    if queued := session.get("queued_prompts"):
        status += f", {queued} {'held' if stalling_hold(session) else 'queued'}"
    if unsent := session.get("unsent_prompts"):
        status += f", {unsent} unsent"
    return str(status) + ", work lost" * ("lost_work" in session)


def _row(session: Json) -> tuple[str, ...]:
    return (
        session["id"][:SHORT_ID],
        _status(session),
        session["profile_id"],
        session["target_id"],
        one_line(session["title"], 50),
    )


def _activity(session: Json) -> Iterator[tuple[str, object]]:
    activity, now_ms = session["activity_state"], time.time() * 1000
    if heard := activity.get("last_activity_at_ms"):
        yield "silent for", duration(now_ms - heard)
    if activity["state"] == "retry":
        yield "retry", "armed: the last request will be sent again, so send no prompt"
    if hold := session.get("hold"):
        yield "held", hold_in_words(hold)
    if recovery := session.get("quota_recovery"):
        yield "continues", f"at {local_time(recovery['resume_at_ms'])}, once there is quota again"
    for task in session["background_tasks"]:
        age = duration(now_ms - task["started_at_ms"])
        facts = age if task["can_stop"] else f"{age}, cannot be stopped"
        yield "task", f"{task['id']}: {one_line(task['command'])} ({facts})"
    for request in session.get("pending_elicitations", ()):
        yield "question", f"{request['id']}: {one_line(request['message'])}"


def _detail(session: Json) -> Iterator[tuple[str, object]]:
    yield "id", session["id"]
    yield "title", session["title"]
    yield "parent", session.get("parent_session_id")
    yield "status", _status(session)
    yield "progress", None if stalling_hold(session) else session.get("progress")
    yield "error", session.get("error")
    yield "lost", session.get("lost_work")
    yield from (("checkout", notice) for notice in session.get("checkout_notices", ()))
    yield from _activity(session)
    if turn := session.get("last_turn_outcome"):
        evidence = turn["outcome"]
        reason = evidence.get("stop_reason") or evidence.get("message")
        yield "last turn", f"{turn.get('accepted_ordinal')}: {reason or evidence['kind']}"
    yield "profile", f"{session['profile_id']} ({session['harness_kind']})"
    for option in session["config_options"]:
        yield option["key"], option["current"]
    yield "budget", budget_in_words(session.get("budget"))
    yield "target", session["target_id"]
    yield "directory", session.get("directory")
    if saved := session.get("checkpoint"):
        yield "checkpoint", f"{saved['created_at']}, {size(saved['bytes'])}"
    yield "checkpoint error", session.get("checkpoint_error")
    yield "workspace", session["workspace_id"]
    yield "created", session["created_at"]
    yield "updated", session["updated_at"]
