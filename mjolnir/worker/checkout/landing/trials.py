"""Merging a project's sessions with each other and with their base, to see what would conflict."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from itertools import combinations
from typing import Any, TypedDict

from mjolnir.protocol import Json
from mjolnir.system.paths import all_parents, read_bytes
from mjolnir.worker.checkout.changes.trial_repository import TrialRepository
from mjolnir.worker.checkout.landing.merging import EarlierLanding, merge_base


class TrialEntry(TypedDict):
    id: str
    head: str | None
    tree: str
    landed: EarlierLanding | None
    branch: str
    tip: str | None


class TrialMerges:
    """Results are kept beside the objects, so that a turn costs only its own session's merges."""

    def __init__(self, trial: TrialRepository, directory: str) -> None:
        self._trial = trial
        self._file = os.path.join(directory, "results")
        self._earlier: Json = json.loads(read_bytes(self._file) or "{}")
        self._used: Json = {}

    def conflicts(self, entries: Sequence[TrialEntry]) -> dict[str, list[Json]]:
        """For each session, `[{with, paths}]`."""
        found: dict[str, list[Json]] = {each["id"]: [] for each in entries}
        rebased = {each["id"]: self._on_its_tip(each) for each in entries}
        for each in entries:
            if paths := rebased[each["id"]]["conflicts"]:
                found[each["id"]].append({"with": each["branch"], "paths": paths})
        touched = {name: set(each["touched"]) for name, each in rebased.items()}
        reached = {name: paths | all_parents(paths) for name, paths in touched.items()}
        for one, other in combinations(sorted(entries, key=lambda each: each["id"]), 2):
            first, second = one["id"], other["id"]
            overlaps = touched[first] & reached[second] or touched[second] & reached[first]
            if one["branch"] == other["branch"] and overlaps:
                trees = rebased[first]["tree"], rebased[second]["tree"]
                if paths := self._between(one["tip"], *trees):
                    found[first].append({"with": second, "paths": paths})
                    found[second].append({"with": first, "paths": paths})
        with open(f"{self._file}.new", "w") as file:
            file.write(json.dumps(self._used))
        os.replace(file.name, self._file)
        return found

    def _on_its_tip(self, entry: TrialEntry) -> Any:
        key = json.dumps([entry["head"], entry["tree"], entry["tip"], entry["landed"]])
        if (result := self._earlier.get(key)) is None:
            git = self._trial.git
            tip = entry["tip"] or git.empty_tree()
            base = merge_base(git, entry["head"], entry["tip"], entry["landed"])
            tree, paths = self._trial.merge_keeping_ours(base, entry["tree"], tip)
            touched = self._trial.changed_paths(tip, tree)
            result = {"tree": tree, "conflicts": _shown(paths), "touched": touched}
        return self._used.setdefault(key, result)

    def _between(self, tip: str | None, one: str, other: str) -> Any:
        key = f"{tip} {one} {other}"
        if (paths := self._earlier.get(key)) is None:
            base = tip or self._trial.git.empty_tree()
            paths = _shown(self._trial.conflicting_paths(base, one, other))
        return self._used.setdefault(key, paths)


def _shown(paths: list[str]) -> list[str]:
    return [os.fsencode(path).decode(errors="replace") for path in sorted(set(paths))[:100]]
