"""Telling from a command line which program runs."""

import os
import re
from collections.abc import Sequence

_INTERPRETER = re.compile(r"node(js)?|bun|(ba|da|z)?sh|python[\d.]*", re.IGNORECASE)
_SUFFIX = re.compile(r"\.([cm]?js|exe)$")
_TAKE_A_VALUE = {"-r", "--require", "--import", "-W", "-X"}
_INLINE_CODE = {"-c", "-lc", "-ic", "-e", "-p"}


def command(argv: Sequence[str]) -> Sequence[str]:
    """From the script or module on, if an interpreter runs one."""
    if not argv or not _INTERPRETER.fullmatch(os.path.basename(argv[0])):
        return argv
    for index in range(1, len(argv)):
        if argv[index] in _INLINE_CODE:
            break
        if not argv[index].startswith("-") and argv[index - 1] not in _TAKE_A_VALUE:
            return argv[index:]
    return argv


def program(argv: Sequence[str]) -> str:
    """Its bare name. An editor that has a file of that name open is still the editor."""
    return _SUFFIX.sub("", os.path.basename(command(argv)[0])).lstrip(".") if argv else ""


def subcommand(argv: Sequence[str]) -> str:
    return next(iter(command(argv)[1:]), "")


def is_from_package(argv: Sequence[str], package: str) -> bool:
    """Whether it runs a script of this npm package by its path, not through a link."""
    return bool(argv) and f"/node_modules/{package}/" in command(argv)[0]
