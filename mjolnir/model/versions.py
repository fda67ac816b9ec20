"""The oldest version of each outside program that Mjolnir works with. Pure."""

import re
from typing import NamedTuple


class Minimum(NamedTuple):
    version: tuple[int, int]
    # What makes the program print its own.
    arguments: tuple[str, ...] = ("--version",)


MINIMUMS = {
    "git": Minimum((2, 30)),
    "ssh": Minimum((7, 6), ("-V",)),
    "bwrap": Minimum((0, 4)),
    "podman": Minimum((4, 0)),
    "docker": Minimum((20, 10)),
    "container": Minimum((1, 0)),
    "kubectl": Minimum((1, 20), ("version", "--client", "--output=yaml")),
    "gh": Minimum((2, 17)),
}
_VERSION = re.compile(r"(?:version:? v?|OpenSSH_|bubblewrap )(\d+)\.(\d+)[\w.]*", re.IGNORECASE)


def version_command(program: str) -> list[str]:
    return [program, *MINIMUMS[program].arguments]


def version_problem(program: str, said: str) -> str | None:
    """`said` is the output of its `version_command`. One that names no version passes."""
    if program == "docker" and "podman version" in said:
        program = "podman"
    found, (major, minor) = _VERSION.search(said), MINIMUMS[program].version
    if not found or (int(found[1]), int(found[2])) >= (major, minor):
        return None
    version = said[found.start(1) : found.end()]
    return f"{program} is version {version}, and {major}.{minor} or later is needed"
