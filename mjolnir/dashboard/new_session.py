"""A new session's setup: where it comes from, and the request that it makes."""

import os
from contextlib import suppress

from attrs import asdict, evolve, frozen

from mjolnir.cli.app import DEFAULT_WORKSPACE
from mjolnir.client.errors import ClientError
from mjolnir.client.json_object import merged
from mjolnir.client.shapes import (
    Created,
    CreateRequest,
    LaunchDefault,
    Options,
    WorkspaceReply,
    WorkspaceRequest,
)
from mjolnir.dashboard.data import DashboardData
from mjolnir.dashboard.style import joined

CHECKOUTS: dict[str, tuple[str, CreateRequest]] = {
    "clone": ("A private clone", CreateRequest()),
    "dirty": (
        "A private clone, with my uncommitted changes",
        CreateRequest(include_uncommitted=True),
    ),
    "in-place": ("The directory itself", CreateRequest(create_managed_worktree=False)),
}


@frozen(kw_only=True)
class Setup:
    profile: str = ""
    target: str = "localhost"
    model: str = ""
    effort: str = ""
    bundle: str = ""
    directory: str = ""
    checkout: str = "clone"


def usual_setup(data: DashboardData, directory: str) -> Setup:
    """The last choices, for this directory. Never the shell unless it was chosen before."""
    last = Setup(**data.saved.get("last setup", {}))
    if not last.profile and (saved := data.options.default):
        last = Setup(profile=saved.profile_id, target=saved.target_id)
    if last.profile not in profile_names(data.options):
        agents = (each for each in data.options.profiles if each.harness != "shell")
        last = evolve(last, profile=next((each.id for each in agents), ""), model="", effort="")
    if data.is_remote or last.directory == directory:
        return last
    return evolve(last, directory=directory, bundle="", checkout="clone")


async def launch(
    data: DashboardData, setup: Setup, workspace_id: str, prompt: str = "", title: str = ""
) -> Created:
    """Creates the session, and remembers its setup."""
    if not workspace_id:
        made = await data.client.post(
            "/workspaces", WorkspaceRequest(name=DEFAULT_WORKSPACE), WorkspaceReply
        )
        workspace_id = made.workspace.id
    asked = CreateRequest(
        workspace_id=workspace_id,
        profile_id=setup.profile or None,
        target_id=setup.target or None,
        model=setup.model or None,
        effort=setup.effort or None,
        title=title or None,
        prompt=prompt if prompt.strip() else None,
    )
    created = await data.client.create("/sessions", merged(asked, _project(data, setup)))
    data.saved.put("last setup", asdict(setup))
    with suppress(ClientError):  # The session exists, whatever becomes of this.
        await data.client.call(
            "PUT",
            "/options/default",
            LaunchDefault(profile_id=setup.profile, target_id=setup.target),
        )
    return created


def profile_names(options: Options) -> dict[str, str]:
    profiles = sorted(options.profiles, key=lambda each: each.harness == "shell")
    return {each.id: joined(*dict.fromkeys([each.id, each.harness])) for each in profiles}


def target_names(options: Options) -> dict[str, str]:
    return {
        each.id: joined(each.id, each.availability == "unavailable" and "unavailable")
        for each in options.targets
    }


def _project(data: DashboardData, setup: Setup) -> CreateRequest:
    if setup.bundle:
        return CreateRequest(bundle_id=setup.bundle)
    if not setup.directory:
        raise ClientError("Give the project's directory, or choose a bundle.")
    directory = setup.directory
    if not data.is_remote:
        directory = os.path.abspath(os.path.expanduser(directory))
    # One that is not on this machine can only be meant as a path on an SSH host.
    is_local = data.is_remote or os.path.isdir(directory)
    place = CreateRequest(project_directory=directory, project_is_local=is_local)
    return merged(place, CHECKOUTS[setup.checkout][1])
