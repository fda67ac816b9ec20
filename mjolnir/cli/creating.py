"""Creating a session from a request that may leave much unsaid."""

import json
import os

from mjolnir.cli.app import App
from mjolnir.cli.output import Failure
from mjolnir.client.api import new_command_id
from mjolnir.client.errors import Disconnected, NotRunning
from mjolnir.protocol import Json


def with_defaults(app: App, request: Json) -> Json:
    """The request, with an agent, a target and a workspace."""
    request, offer = dict(request), app.client.get("/options")
    default = offer.get("default") or {}
    if "profile_id" not in request:
        agent = _first_agent(app, offer["profiles"], default.get("profile_id"))
        # Given only a model, the daemon picks a profile that has it.
        if "model" not in request:
            request["profile_id"] = agent
    request.setdefault("target_id", default.get("target_id") or "localhost")
    given_id = request.get("workspace_id")
    request["workspace_id"] = app.workspace_id(given_id) if given_id else app.home_workspace_id()
    return request


def with_project(request: Json, directory: str | None = None) -> Json:
    """One that names no project gets a directory of this machine, by default the current one."""
    if request.keys() & {"bundle_id", "project_directory"}:
        return request
    return request | {"project_directory": directory or os.getcwd(), "project_is_local": True}


def create(app: App, request: Json) -> Json:
    created: Json = json.loads(request_session(app, "/sessions", request))
    return created


def request_session(app: App, path: str, request: Json) -> bytes:
    """The answer of any route that makes a session. It makes one, even if the daemon restarts."""
    command_id = request.get("command_id", new_command_id())
    try:
        return app.reconnecting.create(path, {**request, "command_id": command_id})
    except NotRunning:
        raise
    except Disconnected as error:
        raise Disconnected(
            f"{error}\nThe session may have been made. The same request with the command id "
            f"{command_id} cannot make a second."
        ) from None


def _first_agent(app: App, profiles: list[Json], default: str | None) -> str:
    """Never a shell: a task in plain words is not safe to run as a command."""
    agents: list[str] = [each["id"] for each in profiles if each["harness"] != "shell"]
    if not agents:
        raise Failure(
            "no coding agent is set up on this machine. Install Claude Code or Codex and sign "
            f"in, then run `{app.command_line('setup')}`.\nTo run a shell command as a session, "
            f"which needs no account: {app.command_line('run')} --profile shell 'COMMAND'"
        )
    return default if default is not None and default in agents else agents[0]
