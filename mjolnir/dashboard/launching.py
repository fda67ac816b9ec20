"""A new session's setup: where it comes from, and the request that it makes."""

import os
from contextlib import suppress

from attrs import asdict, evolve, frozen

from mjolnir.cli.app import DEFAULT_WORKSPACE
from mjolnir.client.errors import ClientError
from mjolnir.dashboard.desk import Desk
from mjolnir.dashboard.look import joined
from mjolnir.protocol import Json

CHECKOUTS: dict[str, tuple[str, Json]] = {
    "clone": ("A private clone", {}),
    "dirty": ("A private clone, with my uncommitted changes", {"include_uncommitted": True}),
    "in-place": ("The directory itself", {"create_managed_worktree": False}),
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


def usual_setup(desk: Desk, directory: str) -> Setup:
    """The last choices, for this directory. Never the shell unless it was chosen before."""
    last = Setup(**desk.memory.get("last setup", {}))
    if not last.profile and (saved := desk.options.get("default")):
        last = Setup(profile=saved["profile_id"], target=saved["target_id"])
    if last.profile not in profile_names(desk.options):
        agents = (each for each in desk.options.get("profiles", ()) if each["harness"] != "shell")
        last = evolve(last, profile=next((each["id"] for each in agents), ""), model="", effort="")
    if desk.is_remote or last.directory == directory:
        return last
    return evolve(last, directory=directory, bundle="", checkout="clone")


async def launch(
    desk: Desk, setup: Setup, workspace_id: str, prompt: str = "", title: str = ""
) -> Json:
    """Creates the session, and remembers its setup."""
    if not workspace_id:
        made = await desk.link.post("/workspaces", name=DEFAULT_WORKSPACE)
        workspace_id = made["workspace"]["id"]
    asked = {
        "workspace_id": workspace_id,
        "profile_id": setup.profile,
        "target_id": setup.target,
        "model": setup.model,
        "effort": setup.effort,
        "title": title,
        "prompt": prompt if prompt.strip() else "",
    }
    request = {name: value for name, value in asked.items() if value} | _project(desk, setup)
    created: Json = await desk.link.create("/sessions", request)
    desk.memory.put("last setup", asdict(setup))
    with suppress(ClientError):  # The session exists, whatever becomes of this.
        await desk.link.call(
            "PUT", "/options/default", {"profile_id": setup.profile, "target_id": setup.target}
        )
    return created


def profile_names(options: Json) -> dict[str, str]:
    profiles = sorted(options.get("profiles", ()), key=lambda each: each["harness"] == "shell")
    return {each["id"]: joined(*dict.fromkeys([each["id"], each["harness"]])) for each in profiles}


def target_names(options: Json) -> dict[str, str]:
    return {
        each["id"]: joined(each["id"], each["availability"] == "unavailable" and "unavailable")
        for each in options.get("targets", ())
    }


def _project(desk: Desk, setup: Setup) -> Json:
    if setup.bundle:
        return {"bundle_id": setup.bundle}
    if not setup.directory:
        raise ClientError("Give the project's directory, or choose a bundle.")
    directory = setup.directory
    if not desk.is_remote:
        directory = os.path.abspath(os.path.expanduser(directory))
    # One that is not on this machine can only be meant as a path on an SSH host.
    is_local = desk.is_remote or os.path.isdir(directory)
    place = {"project_directory": directory, "project_is_local": is_local}
    return place | CHECKOUTS[setup.checkout][1]
