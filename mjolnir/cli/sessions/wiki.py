"""Showing and restoring a conversation that is only in the wiki."""

import os

from mjolnir.cli.app import SHORT_ID, App
from mjolnir.cli.display.output import note, print_json, print_table
from mjolnir.cli.sessions.creating import print_created, request_session
from mjolnir.cli.sessions.lifecycle import await_success, place_of
from mjolnir.client.api import route
from mjolnir.client.errors import Refused
from mjolnir.client.json_object import merged, read
from mjolnir.client.shapes import RestoreRequest, WikiSession


def show_instead(app: App, reference: str, missing: Refused, as_json: bool) -> None:
    """What the wiki has of a session that was not found."""
    if missing.status != 404:
        raise missing
    try:
        response = app.client.request("GET", route("wiki", "sessions", reference.strip()))
    except Refused as refusal:
        raise (missing if refusal.status == 404 else refusal) from None
    if as_json:
        print_json(response)
        return
    found = read(response, WikiSession)
    rows = {
        "id": found.wiki_id,
        "title": found.title,
        "status": found.status,
        "tool": found.tool,
        "project": found.project,
        "profile": found.profile_id,
        "target": found.target_template_id,
        "path": found.path,
    }
    print_table(row for row in rows.items() if row[1])
    note(f"To carry it on: {app.command_line('resume --wiki')} {found.wiki_id[:SHORT_ID]}")


def restore(app: App, wiki_id: str, request: RestoreRequest, as_json: bool) -> None:
    directory = request.project_directory
    place = RestoreRequest(
        project_directory=directory and os.path.abspath(directory),
        workspace_id=app.workspace_id(request.workspace_id) or app.home_workspace_id(),
    )
    path = route("wiki", "sessions", wiki_id, "restore")
    session_id = print_created(request_session(app, path, merged(request, place)), as_json)
    session = await_success(app, session_id, "restore", "live")
    if not as_json:
        note(f"The new session is live with {place_of(session)}, and waits for a prompt.")
