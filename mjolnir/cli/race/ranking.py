"""What is known of each entry in a race, and the order that puts them in. Pure."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from mjolnir.client.shapes import Checked

Measure = Literal["dollars", "tokens"]


class DiffSize(NamedTuple):
    files: int
    added: int
    removed: int

    @classmethod
    def of(cls, patch: Iterable[bytes]) -> "DiffSize":
        """From a patch's lines."""
        files = added = removed = 0
        in_hunk = False
        for line in patch:
            if line.startswith(b"diff --git "):
                files, in_hunk = files + 1, False
            elif line.startswith(b"@@ "):
                in_hunk = True
            elif in_hunk:
                added += line.startswith(b"+")
                removed += line.startswith(b"-")
        return cls(files, added, removed)


class RaceEntry(NamedTuple):
    """A field is None until it is known. `problem` is why the entry could not be judged."""

    agent: str
    session_id: str | None
    outcome: str | None = None
    problem: str | None = None
    check: Checked | None = None
    changes: DiffSize | None = None
    dollars: float | None = None
    tokens: int | None = None
    elapsed_ms: int | None = None
    check_changed_files: bool = False

    @property
    def has_passed(self) -> bool:
        return self.problem is None and self.check is not None and self.check.outcome == "passed"

    @property
    def can_win(self) -> bool:
        """Doing nothing is the cheapest way past a check that passed already."""
        return self.has_passed and self.changes is not None and self.changes.files > 0

    @property
    def verdict(self) -> str:
        if self.problem is not None or self.check is None:
            return "failed"
        if self.has_passed:
            return "passed" if self.can_win else "changed nothing"
        return "check timed out" if self.check.outcome == "timeout" else "check failed"


def common_measure(entries: Sequence[RaceEntry]) -> Measure | None:
    """A cost that all of them report, since an unknown cost is neither free nor dear."""
    measures: tuple[Measure, ...] = ("dollars", "tokens")
    for measure in measures:
        if all(getattr(entry, measure) is not None for entry in entries):
            return measure
    return None


def ranked(entries: Sequence[RaceEntry]) -> list[RaceEntry]:
    """By check, then cost, then the size of the diff. A tie keeps the order given."""
    tiers = sorted({_tier(entry) for entry in entries})
    groups = ([entry for entry in entries if _tier(entry) == tier] for tier in tiers)
    return [entry for group in groups for entry in _by_cost_and_size(group)]


def _tier(entry: RaceEntry) -> tuple[bool, ...]:
    return not entry.can_win, not entry.has_passed, entry.problem is not None


def _by_cost_and_size(entries: Sequence[RaceEntry]) -> list[RaceEntry]:
    measure = common_measure(entries)

    def key(entry: RaceEntry) -> tuple[float, int, int]:
        files, added, removed = entry.changes or (0, 0, 0)
        return getattr(entry, measure) if measure else 0, added + removed, files

    return sorted(entries, key=key)
