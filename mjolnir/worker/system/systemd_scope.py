"""A systemd scope for a worker, since systemd-oomd ends all of a control group at once."""

from __future__ import annotations

import subprocess
from contextlib import suppress
from pathlib import Path
from typing import IO

_START_UNIT = (
    *("busctl", "--user", "--quiet", "--timeout=5", "call", "org.freedesktop.systemd1"),
    *("/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager", "StartTransientUnit"),
    "ssa(sv)a(sa(sv))",
)


def move_to_scope(pid: int, log: IO[bytes], groups: Path = Path("/proc/self/cgroup")) -> None:
    """Only within the user's manager. A login's process that moved there would end at logout."""
    with suppress(OSError):
        if "/user@" not in groups.read_text():
            return
        usual = [("PIDs", "au", "1", str(pid)), ("CollectMode", "s", "inactive-or-failed")]
        # Or a build that the kernel kills stops the scope. Before 253, systemd does not know it.
        for properties in ([*usual, ("OOMPolicy", "s", "continue")], usual):
            words = [str(len(properties)), *(word for each in properties for word in each)]
            argv = [*_START_UNIT, f"mjolnir-worker-{pid}.scope", "fail", *words, "0"]
            if subprocess.call(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log) == 0:
                return
