"""Conversations that no session holds any more, or ever did."""

import json
import os

import click

from mjolnir.cli.app import SHORT_ID, App
from mjolnir.cli.creating import request_session
from mjolnir.cli.operations import await_success, place_of
from mjolnir.cli.output import note, print_json, print_table, say, warn
from mjolnir.client.api import route
from mjolnir.client.errors import Refused
from mjolnir.protocol import Json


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
    found = json.loads(response)
    labels = {"wiki_id": "id", "profile_id": "profile", "target_template_id": "target"}
    keys = ("wiki_id", "title", "status", "tool", "project", "profile_id", "target_template_id")
    print_table((labels.get(key, key), found[key]) for key in (*keys, "path") if found[key])
    note(f"To carry it on: {app.command_line('resume --wiki')} {found['wiki_id'][:SHORT_ID]}")


def restore(app: App, found: Json, request: Json, as_json: bool) -> None:
    if "queue" in request:
        raise click.UsageError("--queue does not apply: the wiki keeps no queued prompts.")
    if directory := request.get("project_directory"):
        request = request | {"project_directory": os.path.abspath(directory)}
    workspace_id = app.workspace_id(request.get("workspace_id")) or app.home_workspace_id()
    path = route("wiki", "sessions", found["wiki_id"], "restore")
    body = request | {"workspace_id": workspace_id}
    response = request_session(app, path, body)
    created = json.loads(response)
    if as_json:
        print_json(response)
    else:
        say(created["session_id"])
        if notice := created.get("notice"):
            warn(notice)
    session = await_success(app, created["session_id"], "restore", "live")
    if not as_json:
        note(f"The new session is live with {place_of(session)}, and waits for a prompt.")
