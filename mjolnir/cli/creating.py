"""Creating a session from a request that may leave much unsaid."""

import json
import os

from mjolnir.cli.app import App
from mjolnir.cli.output import Failure
from mjolnir.client.api import LONG_SILENCE_SECONDS, Json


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
    # Checking a model can mean installing its agent.
    answer = app.client.request("POST", "/sessions", request, LONG_SILENCE_SECONDS)
    created: Json = json.loads(answer)
    return created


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
