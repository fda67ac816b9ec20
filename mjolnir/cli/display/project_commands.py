"""Showing a project's commands in full, so that a person can judge them."""

from collections.abc import Collection, Mapping
from textwrap import indent

from mjolnir.cli.display.output import say, visible, warn
from mjolnir.client.json_object import as_dict
from mjolnir.client.shapes import Commands, TrustView


def print_project_commands(commands: Commands, running: Collection[str] = ()) -> bool:
    """Whether there were any."""
    named = {"setup": commands.setup, "check": commands.check}
    for name, script in as_dict(commands)["run"].items():
        named[f"run {name}{' (running)' * (name in running)}"] = script
    return _print_each(named)


def print_trust(view: TrustView) -> bool:
    """Whether the repository asks for anything."""
    say(view.source, bold=True)
    container, build = view.container, view.container.build
    named = {"In a container, the image": container.image}
    if build:
        options = [f"{name}={value}" for name, value in as_dict(build)["arguments"].items()]
        options += [f"the stage {build.stage}"] if build.stage else []
        made = ", ".join([f"built from {build.context}", *options])
        named[f"In a container, {build.dockerfile} ({made})"] = build.text or "(empty)"
    named["In a container, before setup"] = container.post_create
    has_any = print_project_commands(view.commands) | _print_each(named)
    if view.ignored:
        warn(view.ignored)
    return has_any


def _print_each(scripts: Mapping[str, str | None]) -> bool:
    for name, script in scripts.items():
        if script:
            say(f"{visible(name)}:")
            say(indent(visible(script).rstrip(), "    "))
    return any(scripts.values())
