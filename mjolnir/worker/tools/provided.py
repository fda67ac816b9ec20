"""What a launch adds to an agent's surroundings: tools, scripts and Git settings."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from mjolnir.protocol import Json
from mjolnir.protocol.launch import Access, Launch
from mjolnir.system import worker_directory
from mjolnir.system.search_paths import is_under

_TOOL_SCRIPT = "mj-tool"
# Codex can hide a variable whose name holds KEY, and Git then fails on GIT_CONFIG_COUNT.
_GIT_VARIABLE = "GIT_CONFIG_PARAMETERS"


def mcp_servers(launch: Launch, archive: str) -> list[Json]:
    """As ACP lists them."""
    return [
        {
            "name": each["name"],
            "command": sys.executable,
            "args": [
                "-I",
                "-S",
                archive,
                "mcp",
                worker_directory.tool_socket(launch["directory"], each["name"]),
            ],
            "env": [],
        }
        for each in launch.get("tool_servers", ())
        if each["for_agent"]
    ]


def variables(launch: Launch, environ: Mapping[str, str]) -> dict[str, str]:
    added = {"MJ_ATTACHMENTS": os.path.join(launch["directory"], worker_directory.ATTACHMENTS)}
    if launch.get("tool_servers"):
        added["MJ_TOOL"] = os.path.join(launch["directory"], worker_directory.BIN, _TOOL_SCRIPT)
    if _has_scripts(launch, worker_directory.GIT_PROGRAMS):
        added["GIT_EXEC_PATH"] = os.path.join(
            launch["directory"], worker_directory.BIN, worker_directory.GIT_PROGRAMS
        )
    if _has_scripts(launch, worker_directory.ON_PATH):
        first = os.path.join(launch["directory"], worker_directory.BIN, worker_directory.ON_PATH)
        added["PATH"] = f"{first}:{environ.get('PATH', os.defpath)}"
    if settings := [_quoted(f"{key}={value}") for key, value in launch.get("git_config", ())]:
        added[_GIT_VARIABLE] = " ".join([environ.get(_GIT_VARIABLE, ""), *settings]).strip()
    return added


def paths(launch: Launch) -> dict[str, Access]:
    """All that a confined agent has of its worker's directory: not its socket, nor its journal."""
    directory = launch["directory"]
    tools = [
        worker_directory.tool_socket(directory, each["name"])
        for each in launch.get("tool_servers", ())
    ]
    own = (
        os.path.join(directory, name)
        for name in (worker_directory.BIN, worker_directory.ATTACHMENTS)
    )
    shown: dict[str, Access] = dict.fromkeys([*own, *tools], "read")
    return {**shown, launch["home"] or os.path.join(directory, worker_directory.HOME): "write"}


def lay_out(launch: Launch, archive: str) -> None:
    """Write its scripts in place of the last worker's, and make its scratch directories."""
    directory, scripts = launch["directory"], dict(launch.get("scripts", {}))
    if launch.get("tool_servers"):
        command = shlex.join([sys.executable, "-I", "-S", archive, "tool", directory])
        scripts[_TOOL_SCRIPT] = f'#!/bin/sh\nexec {command} "$@"\n'
    # A confined agent sees only what is there as it starts.
    os.makedirs(os.path.join(directory, worker_directory.ATTACHMENTS), exist_ok=True)
    shutil.rmtree(os.path.join(directory, worker_directory.BIN), ignore_errors=True)
    for name, text in scripts.items():
        path = os.path.join(directory, worker_directory.BIN, name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w", encoding="utf-8") as script:
            script.write(text)
        os.chmod(path, 0o700)
    for option, text in launch.get("option_files", {}).items():
        path = worker_directory.option_file(directory, option)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w", encoding="utf-8", opener=worker_directory.open_private) as file:
            file.write(text)
    if _has_scripts(launch, worker_directory.GIT_PROGRAMS):
        _link_git_programs(
            os.path.join(directory, worker_directory.BIN, worker_directory.GIT_PROGRAMS)
        )
    for scratch in filter(partial(_may_write, launch), launch.get("scratch", ())):
        os.makedirs(scratch, exist_ok=True)
        with suppress(FileExistsError), open(os.path.join(scratch, ".gitignore"), "x") as ignore:
            ignore.write("*\n")


def _has_scripts(launch: Launch, directory: str) -> bool:
    return any(name.startswith(f"{directory}/") for name in launch.get("scripts", ()))


def _link_git_programs(directory: str) -> None:
    """Git looks in one directory, so the programs that are not replaced must be there too."""
    usual = subprocess.check_output(["git", "--exec-path"], text=True).rstrip("\n")
    for name in os.listdir(usual):
        with suppress(FileExistsError):
            os.symlink(os.path.join(usual, name), os.path.join(directory, name))


def _may_write(launch: Launch, path: str) -> bool:
    """A link that a sandboxed agent made must not lead the worker out of the sandbox."""
    confinement = launch.get("confinement")
    if not confinement or not confinement["network"]:
        return True
    return any(is_under(path, each) for each, can in confinement["paths"].items() if can == "write")


def _quoted(setting: str) -> str:
    """Git reads only this one of the shell's ways to quote."""
    return "'" + setting.replace("'", "'\\''") + "'"
