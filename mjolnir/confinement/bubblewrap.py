"""Command lines for bubblewrap."""

from __future__ import annotations

import os
from collections.abc import Sequence

from mjolnir.confinement.rules import Rule

_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--new-session"),
    *("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"),
)


def sandbox(program: str, rules: Sequence[Rule]) -> list[str]:
    """Only what the rules show, an empty /tmp, and no network but a loopback of its own."""
    # Root needs this one to make a user namespace, as an agent's own sandbox does.
    nesting = ("--cap-add", "CAP_SETFCAP") if os.geteuid() == 0 else ()
    return [program, *_ISOLATION, *nesting, *_mounts(rules), "--remount-ro", "/", "--"]


def hiding(program: str, rules: Sequence[Rule]) -> list[str]:
    """The whole machine, but for what the rules hide."""
    return [program, "--dev-bind", "/", "/", *_mounts(rules), "--"]


def _mounts(rules: Sequence[Rule]) -> list[str]:
    mounts, afterwards = [], []
    for rule in rules:
        if rule.access != "hidden":
            mounts += ["--bind" if rule.access == "write" else "--ro-bind", rule.source, rule.path]
        elif os.path.isdir(rule.source):
            mounts += ["--tmpfs", rule.path]
            afterwards += ["--remount-ro", rule.path]
        else:
            mounts += ["--ro-bind", os.devnull, rule.path]
    return mounts + afterwards
