"""Writing profiles: for each agent on this machine, or for one of the ACP registry."""

import os
import shlex
import sys

import tomlkit
from tomlkit.items import InlineTable

from mjolnir.cli.app import App
from mjolnir.cli.display.output import Failure, say
from mjolnir.cli.machine.acp_registry import read_agent
from mjolnir.cli.machine.config_files import (
    current_config,
    read_file,
    remind_to_restart,
    replace_file,
)
from mjolnir.config import detect_profiles
from mjolnir.protocol import Json


def add_detected_profiles(app: App) -> None:
    """An agent that already has a profile, even a disabled one, is left as it is."""
    current_config(app)  # A file with mistakes is reported, not edited.
    path = app.locations.config_file
    text = read_file(path)
    written = tomlkit.parse(text).get("profiles", {})
    taken = {*written, *(table["kind"] for table in written.values())}
    added = {
        profile.id: {"kind": profile.kind, "home": profile.home}
        for profile in detect_profiles(app.locations, os.environ).values()
        if profile.id not in taken
    }
    if not added:
        say("Found no agent that lacks a profile.")
        return
    replace_file(path, _with_profiles(text, added))
    say(f"Added to {path}: {', '.join(added)}")
    remind_to_restart(app)


def add_registry_profile(app: App, source: str, content: bytes, agent_id: str | None) -> None:
    platform = f"{sys.platform}-{os.uname().machine.replace('arm64', 'aarch64')}"
    try:
        agent = read_agent(content, agent_id, platform)
    except ValueError as error:
        raise Failure(f"{source}: {error}") from None
    if agent.id in current_config(app).profiles:
        raise Failure(f"there is already a profile called {agent.id}")
    path = app.locations.config_file
    replace_file(path, _with_profiles(read_file(path), {agent.id: agent.profile}))
    say(f"Added to {path}: {agent.id}, which runs `{shlex.join(agent.profile['command'])}`")
    if agent.archive:
        say(f"Put that program on PATH. It is in {agent.archive}")
    remind_to_restart(app)


def _with_profiles(text: str, added: Json) -> str:
    """The user's comments and layout are kept."""
    document = tomlkit.parse(text)
    if isinstance(profiles := document.get("profiles"), InlineTable):
        profiles.update(added)
        return tomlkit.dumps(document)
    # Among dotted keys, tomlkit would put a table where it captures the keys that follow it.
    return "\n\n".join(filter(None, (text.rstrip(), tomlkit.dumps({"profiles": added}))))
