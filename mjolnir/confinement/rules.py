"""What a confined command may do with each path."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import NamedTuple

from mjolnir.protocol.launch import Access


class Rule(NamedTuple):
    path: str
    access: Access
    source: str  # The same path, with its links followed.


def rules_for(paths: Mapping[str, Access], otherwise: Access) -> list[Rule]:
    """Those that exist and make a difference, outermost first, so that the last match decides."""
    existing = [path for path in paths if os.path.exists(path)]
    real: dict[str, Access] = {}
    for path in sorted(existing, key=lambda path: paths[path] == "hidden"):
        real[os.path.realpath(path)] = paths[path]
    rules: list[Rule] = []
    for path in sorted(real, key=len):
        if _access(rules, path, otherwise) != real[path]:
            rules.append(Rule(path, real[path], path))
    # A link that is itself out of sight is replaced by what it leads to.
    for path in sorted(existing, key=len):
        source = os.path.realpath(path)
        if real[source] != "hidden" and _access(rules, path, otherwise) == "hidden":
            rules.append(Rule(path, real[source], source))
            hidden = [each for each in rules if each.access == "hidden"]
            rules += [
                each._replace(path=path + each.path[len(source) :])
                for each in hidden
                if each.path.startswith(f"{source}/")
            ]
            rules.sort(key=lambda rule: len(rule.path))
    return rules


def _access(rules: list[Rule], path: str, otherwise: Access) -> Access:
    matches = (rule for rule in reversed(rules) if f"{path}/".startswith(f"{rule.path}/"))
    return next((rule.access for rule in matches), otherwise)
