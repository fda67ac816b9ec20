"""Reading an agent's launch command from a file in the format of the ACP registry. Pure."""

import json
import posixpath
import re
from typing import NamedTuple

from mjolnir.harnesses.loose_json import items_at, object_at, text_at
from mjolnir.protocol import Json

_RUNNERS = {"npx": ("npx", "--yes"), "uvx": ("uvx",)}


class RegistryAgent(NamedTuple):
    id: str
    profile: Json
    archive: str | None  # Where its program comes from, if the person must install that.


def read_agent(content: bytes, wanted: str | None, platform: str) -> RegistryAgent:
    """From the whole registry or from one entry. `platform` is like `darwin-aarch64`."""
    try:
        document = object_at(json.loads(content))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not JSON: {error}") from None
    listed = items_at(document, "agents") or [document]
    entries = {name: each for each in listed if (name := text_at(each, "id"))}
    if not entries:
        raise ValueError("it lists no agent")
    if wanted is None and len(entries) == 1:
        [wanted] = entries
    if wanted is None or wanted not in entries:
        raise ValueError(f"name one of its agents: {', '.join(entries)}")
    if not re.fullmatch(r"[a-z][a-z0-9-]{0,63}", wanted):
        raise ValueError(f"{wanted!r} is not an id of the registry's form")
    ways = object_at(entries[wanted], "distribution")
    for name, runner in _RUNNERS.items():
        if (package := text_at(ways, name, "package")) and not package.startswith("-"):
            return RegistryAgent(wanted, _profile([*runner, package], ways[name]), None)
    binary = object_at(ways, "binary", platform)
    if program := posixpath.basename(text_at(binary, "cmd") or ""):
        return RegistryAgent(wanted, _profile([program], binary), text_at(binary, "archive"))
    raise ValueError(f"it has no way to run {wanted} on {platform}")


def _profile(start: list[str], way: object) -> Json:
    arguments, variables = object_at(way).get("args", []), object_at(way, "env")
    if not isinstance(arguments, list) or not all(
        isinstance(each, str) for each in (*arguments, *variables.values())
    ):
        raise ValueError("an agent's `args` must be a list of strings, and its `env` hold strings")
    if not all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) for name in variables):
        raise ValueError("an agent's `env` has a name that no variable can have")
    profile: Json = {"kind": "acp", "command": [*start, *arguments]}
    return {**profile, "environment": variables} if variables else profile
