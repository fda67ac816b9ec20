"""Proving a target by running a real session on it."""

import os
import subprocess
from collections.abc import Iterator

from mjolnir.cli.app import App
from mjolnir.cli.display.outcome import explanation
from mjolnir.cli.machine.checks import Check
from mjolnir.cli.sessions.creating import create
from mjolnir.cli.sessions.lifecycle import await_removal
from mjolnir.client.api import LONG_SILENCE_SECONDS, route
from mjolnir.client.errors import ClientError
from mjolnir.client.json_object import merged
from mjolnir.client.shapes import CreateRequest, HostList


def smoke_test(app: App) -> Iterator[Check]:
    """A shell session on each target that is ready, in a scratch repository."""
    try:
        targets = app.client.get("/hosts", HostList, LONG_SILENCE_SECONDS).targets
        workspace_id = app.home_workspace_id()
    except ClientError as error:
        yield Check("smoke", "fixable", str(error))
        return
    # Always the same one, since the daemon lists each project that it has seen as a bundle.
    project = os.path.join(app.locations.data_dir, "smoke-test")
    _make_repository(project)
    request = CreateRequest(
        workspace_id=workspace_id,
        profile_id="shell",
        project_directory=project,
        project_is_local=True,
        title="mj doctor --smoke",
        prompt="git rev-parse HEAD",
    )
    for target in targets:
        if target.problem is None:
            problem = _problem(app, merged(request, CreateRequest(target_id=target.target_id)))
            detail = problem or "a shell session ran"
            yield Check(f"smoke {target.target_id}", "fixable" if problem else "ready", detail)


def _make_repository(directory: str) -> None:
    os.makedirs(directory, exist_ok=True)
    settings = ("user.name=mj", "user.email=mj@localhost", "commit.gpgSign=false")
    git = ["git", "-C", directory, *(word for each in settings for word in ("-c", each))]
    for command in (["init"], ["commit", "--allow-empty", "--no-verify", "--message=Start"]):
        subprocess.run([*git, *command], check=True, capture_output=True)


def _problem(app: App, request: CreateRequest) -> str | None:
    try:
        session = create(app, request).session_id
        try:
            result = app.reconnecting.outcome(session)
        finally:
            app.client.request("POST", route("sessions", session, "destroy"), {})
            await_removal(app, session)
    except ClientError as error:
        return str(error)
    return None if result.outcome == "finished" else explanation(result)
