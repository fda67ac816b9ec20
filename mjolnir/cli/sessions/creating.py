"""Creating a session from a request that may leave much unsaid."""

import os
from collections.abc import Sequence

from mjolnir.cli.app import App
from mjolnir.cli.display.output import Failure, print_json, say, warn
from mjolnir.client.api import new_command_id
from mjolnir.client.errors import Disconnected, NotRunning
from mjolnir.client.json_object import as_dict, merged, read
from mjolnir.client.shapes import (
    Created,
    CreateRequest,
    ForkRequest,
    ImportRequest,
    Options,
    ProfileOption,
    RestoreRequest,
)


def with_defaults(app: App, request: CreateRequest) -> CreateRequest:
    """The request, with an agent, a target and a workspace."""
    offer, agent = app.client.get("/options", Options), None
    if request.profile_id is None:
        agent = _first_agent(app, offer.profiles, offer.default and offer.default.profile_id)
    defaults = CreateRequest(
        # Given only a model, the daemon picks a profile that has it.
        profile_id=agent if request.model is None else None,
        target_id=offer.default.target_id if offer.default else "localhost",
    )
    return with_workspace(app, merged(defaults, request))


def with_workspace(app: App, request: CreateRequest) -> CreateRequest:
    given_id = request.workspace_id
    workspace_id = app.workspace_id(given_id) if given_id else app.home_workspace_id()
    return merged(request, CreateRequest(workspace_id=workspace_id))


def with_project(request: CreateRequest, directory: str | None = None) -> CreateRequest:
    """One that names no project gets a directory of this machine, by default the current one."""
    if request.bundle_id is not None or request.project_directory is not None:
        return request
    directory = directory or os.getcwd()
    return merged(request, CreateRequest(project_directory=directory, project_is_local=True))


def create(app: App, request: CreateRequest) -> Created:
    return read(request_session(app, "/sessions", request), Created)


def request_session(
    app: App, path: str, request: CreateRequest | ForkRequest | ImportRequest | RestoreRequest
) -> bytes:
    """The answer of any route that makes a session. It makes one, even if the daemon restarts."""
    command_id = new_command_id() if request.command_id is None else request.command_id
    try:
        return app.reconnecting.create(path, as_dict(request) | {"command_id": command_id})
    except NotRunning:
        raise
    except Disconnected as error:
        raise Disconnected(
            f"{error}\nThe session may have been made. The same request with the command id "
            f"{command_id} cannot make a second."
        ) from None


def print_created(response: bytes, as_json: bool) -> str:
    """Prints the new session's id and any notice, or else the whole reply. Gives the id."""
    created = read(response, Created)
    if as_json:
        print_json(response)
    else:
        say(created.session_id)
        if created.notice:
            warn(created.notice)
    return created.session_id


def _first_agent(app: App, profiles: Sequence[ProfileOption], default: object) -> str:
    """Never a shell: a task in plain words is not safe to run as a command."""
    agents = [each.id for each in profiles if each.harness != "shell"]
    if not agents:
        raise Failure(
            "no coding agent is set up on this machine. Install Claude Code or Codex and sign "
            f"in, then run `{app.command_line('setup')}`.\nTo run a shell command as a session, "
            f"which needs no account: {app.command_line('run')} --profile shell 'COMMAND'"
        )
    return next((each for each in agents if each == default), agents[0])
