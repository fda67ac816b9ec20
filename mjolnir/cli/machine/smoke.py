"""Proving a target by running a real session on it."""

import json
import os
import subprocess
from collections.abc import Iterator

from mjolnir.cli.app import App
from mjolnir.cli.creating import create
from mjolnir.cli.machine.checks import Check
from mjolnir.cli.operations import await_removal
from mjolnir.cli.outcome import explanation
from mjolnir.client.api import LONG_SILENCE_SECONDS, route
from mjolnir.client.errors import ClientError
from mjolnir.protocol import Json


def smoke_test(app: App) -> Iterator[Check]:
    """A shell session on each target that is ready, in a scratch repository."""
    try:
        targets = app.client.get("/hosts", LONG_SILENCE_SECONDS)["targets"]
        workspace_id = app.home_workspace_id()
    except ClientError as error:
        yield Check("smoke", "fixable", str(error))
        return
    # Always the same one, since the daemon lists each project that it has seen as a bundle.
    project = os.path.join(app.locations.data_dir, "smoke-test")
    _make_repository(project)
    request = {
        "workspace_id": workspace_id,
        "profile_id": "shell",
        "project_directory": project,
        "project_is_local": True,
        "title": "mj doctor --smoke",
        "prompt": "git rev-parse HEAD",
    }
    for target in targets:
        if "problem" not in target:
            problem = _problem(app, request | {"target_id": target["target_id"]})
            detail = problem or "a shell session ran"
            yield Check(f"smoke {target['target_id']}", "fixable" if problem else "ready", detail)


def _make_repository(directory: str) -> None:
    os.makedirs(directory, exist_ok=True)
    settings = ("user.name=mj", "user.email=mj@localhost", "commit.gpgSign=false")
    git = ["git", "-C", directory, *(word for each in settings for word in ("-c", each))]
    for command in (["init"], ["commit", "--allow-empty", "--no-verify", "--message=Start"]):
        subprocess.run([*git, *command], check=True, capture_output=True)


def _problem(app: App, request: Json) -> str | None:
    try:
        session = create(app, request)["session_id"]
        try:
            result = json.loads(app.reconnecting.wait(session, {}))
        finally:
            app.client.post(route("sessions", session, "destroy"), {})
            await_removal(app, session)
    except ClientError as error:
        return str(error)
    return None if result["outcome"] == "finished" else explanation(result)
