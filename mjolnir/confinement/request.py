"""Asking for a command to be confined."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from mjolnir.protocol.launch import Access, Confinement

VARIABLE = "MJ_CONFINEMENT"

# All that a sandbox gets of the daemon's environment.
_HARMLESS = re.compile(r"PATH|LANG|LANGUAGE|LC_\w+|TZ|TERM|USER|LOGNAME|SHELL|MJ_\w+_MS")


def own_command(archive: str, stage: str) -> list[str]:
    return [sys.executable, "-I", "-S", os.path.abspath(archive), "confine", stage]


def harmless(environ: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environ.items() if _HARMLESS.fullmatch(name)}


def inherited(confinement: Confinement | None, environ: Mapping[str, str]) -> Mapping[str, str]:
    return harmless(environ) if confinement and confinement["network"] else environ


def confining(
    confinement: Confinement | None, archive: str, also: Mapping[str, Access]
) -> tuple[list[str], dict[str, str]]:
    """What goes before a command, and what its environment gains."""
    if confinement is None:
        return [], {}
    paths = {os.path.abspath(archive): "read", **confinement["paths"], **also}
    return own_command(archive, "outside"), {VARIABLE: json.dumps({**confinement, "paths": paths})}


def allowing_links(environment: Mapping[str, str], checkout: str) -> dict[str, str]:
    """A hidden command's environment, changed so that it can link from a cache into the checkout.

    A checkout inside a hidden directory is a mount of its own, which no hard link crosses, so uv
    and pnpm would copy every package. This hides what now lies beside the way to it instead.
    """
    confinement = json.loads(environment.get(VARIABLE, "null"))
    if confinement is None or confinement["network"]:
        return dict(environment)
    paths, way = confinement["paths"], [*map(str, reversed(Path(checkout).parents)), checkout]
    is_hidden = False
    for directory, onward in zip(way, way[1:]):
        is_hidden = paths.get(directory, "hidden" if is_hidden else "write") == "hidden"
        if is_hidden:
            paths.pop(directory, None)
            for entry in os.scandir(directory):
                if entry.path != onward and not entry.is_symlink():
                    paths.setdefault(entry.path, "hidden")
    return {**environment, VARIABLE: json.dumps(confinement)}
