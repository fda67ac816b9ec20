"""Running a command with a few paths out of its sight, and the rest of the machine as it is."""

from __future__ import annotations

import glob
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal

from mjolnir.confinement import bubblewrap, seatbelt
from mjolnir.confinement.rules import Rule, rules_for
from mjolnir.protocol.launch import Access

Method = Literal["a mount namespace", "bubblewrap", "Seatbelt"]

_SSH_SETTINGS = "/etc/ssh/ssh_config.d"


def method() -> Method | None:
    """The best that this system allows. Ubuntu may allow bubblewrap what it refuses to Python."""
    if sys.platform == "darwin":
        return "Seatbelt" if _works(seatbelt.hiding([])) else None
    # Some builds of Python have no ctypes.
    with suppress(ImportError):
        from mjolnir.confinement import namespaces

        if namespaces.are_allowed():
            return "a mount namespace"
    program = shutil.which("bwrap")
    return "bubblewrap" if program and _works(bubblewrap.hiding(program, [])) else None


def hide(paths: Mapping[str, Access], scratch: str) -> list[str]:
    """Hide them from this process. If only another program can, the result is its command."""
    chosen, rules = method(), rules_for(paths, otherwise="write")
    if chosen == "Seatbelt":
        return seatbelt.hiding(rules)
    if chosen is None:
        return []
    rules += _own_ssh_settings(scratch)
    if chosen == "bubblewrap":
        return bubblewrap.hiding("bwrap", rules)
    from mjolnir.confinement import namespaces

    namespaces.apply(rules)
    return []


def _own_ssh_settings(scratch: str) -> list[Rule]:
    """In a user namespace root's files seem to be nobody's, and ssh refuses to include those."""
    rules = []
    for path in glob.glob(f"{_SSH_SETTINGS}/*") if os.geteuid() != 0 else ():
        if os.path.isfile(path) and os.access(path, os.R_OK):
            copy = os.path.join(scratch, f"ssh-{os.path.basename(path)}")
            with suppress(OSError):
                shutil.copyfile(path, copy)
                os.chmod(copy, 0o600)
                rules.append(Rule(os.path.realpath(path), "read", copy))
    return rules


def _works(prefix: list[str]) -> bool:
    with suppress(OSError):
        argv = [*prefix, "/bin/sh", "-c", ":"]
        return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0
    return False
