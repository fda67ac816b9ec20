"""`mj image`, which builds the default image of container targets."""

import shutil
import subprocess
from importlib.resources import as_file, files

import click

from mjolnir.cli.display.output import Failure, note, say
from mjolnir.image import DEFAULT_IMAGE

_PROGRAMS = {"podman": "podman", "docker": "docker", "apple-container": "container"}


@click.group()
def image() -> None:
    """Build the image for container targets."""


@image.command()
@click.option(
    "--engine", type=click.Choice(list(_PROGRAMS)), help="Default: the first that is installed."
)
@click.option("--tag", metavar="IMAGE", default=DEFAULT_IMAGE, show_default=True, help="Its name.")
@click.option("--base", metavar="IMAGE", help="Start from this image, which has Node.js and npm.")
@click.option(
    "--agent",
    "agents",
    metavar="KIND",
    multiple=True,
    help="Include only this agent, or `none`. It can be repeated.",
)
def build(engine: str | None, tag: str, base: str | None, agents: tuple[str, ...]) -> None:
    """Build an image with Python, Git, Node.js and the agents' adapters."""
    arguments = [f"ADAPTERS={' '.join(_adapters(agents))}", *([f"BASE={base}"] if base else [])]
    program = _program(engine)
    note(f"Building {tag} with {program}")
    with as_file(files("mjolnir.image") / "Containerfile") as recipe:
        options = [f"--tag={tag}", f"--file={recipe}", *(f"--build-arg={a}" for a in arguments)]
        status = subprocess.call([program, "build", *options, recipe.parent])
    if status != 0:
        raise Failure(f"`{program} build` ended with status {status}")
    say(f"Built {tag}.")


def _adapters(agents: tuple[str, ...]) -> list[str]:
    from mjolnir.harnesses import HARNESSES

    pinned = {kind: each.package for kind, each in HARNESSES.items() if each.package}
    for agent in agents:
        click.Choice([*pinned, "none"]).convert(agent, None, None)
    return [
        f"{package.name}@{package.version}"
        for kind, package in pinned.items()
        if kind in agents or not agents
    ]


def _program(engine: str | None) -> str:
    candidates = [_PROGRAMS[engine]] if engine else list(_PROGRAMS.values())
    for program in candidates:
        if shutil.which(program):
            return program
    raise Failure(f"{' or '.join(candidates)} must be installed, and on PATH")
