"""Writing a profile for each agent on this machine."""

import os

import tomlkit
from tomlkit.items import InlineTable

from mjolnir.cli.app import App
from mjolnir.cli.display.output import say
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


def _with_profiles(text: str, added: Json) -> str:
    """The user's comments and layout are kept."""
    document = tomlkit.parse(text)
    if isinstance(profiles := document.get("profiles"), InlineTable):
        profiles.update(added)
        return tomlkit.dumps(document)
    # Among dotted keys, tomlkit would put a table where it captures the keys that follow it.
    return "\n\n".join(filter(None, (text.rstrip(), tomlkit.dumps({"profiles": added}))))
