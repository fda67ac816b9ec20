"""How much of what was spent went on work that was kept."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from mjolnir.ledger.git import GitHistory
from mjolnir.ledger.history.timelines import Timeline
from mjolnir.model.errors import Failed
from mjolnir.model.spend import DOLLAR, Cell
from mjolnir.protocol import Json
from mjolnir.store.ledger.activity import Head


def newly_reverted(git: GitHistory, heads: Iterable[Head]) -> set[str]:
    """One search of each directory's history. Blocks."""
    standing = defaultdict(list)
    for head in heads:
        if not head.is_reverted:
            standing[head.cwd].append(head.commit)
    reverted = set()
    for directory, commits in standing.items():
        # A revert comes after what it reverts, which spares a search of the whole history.
        after = [f"^{commits[0]}"] if len(set(commits)) == 1 else []
        try:
            named = git.reverts(directory, after, "--all").values()
        except Failed:
            continue
        prefixes = tuple(prefix for each in named for prefix in each)
        reverted |= {commit for commit in commits if commit.startswith(prefixes)}
    return reverted


def yield_chart(
    timeline: Timeline, cells: Sequence[Cell], kinds: Sequence[int], reverted: Mapping[str, bool]
) -> Json:
    """The cells are by project and session. A session that is not in `reverted` is unknown."""
    sessions = defaultdict(list)
    for _, (project, session), sums in cells:
        sessions[project].append((reverted.get(session), sum(sums.costs[kind] for kind in kinds)))
    projects = [{"project": name, **_figures(own)} for name, own in sessions.items()]
    projects.sort(key=lambda each: (-each["total_cost"], -each["unknown_cost"]))
    return {
        "range": timeline.name,
        "chart": "yield",
        "start": timeline.start,
        "end": timeline.end,
        **_figures([session for own in sessions.values() for session in own]),
        "projects": projects,
    }


def _figures(sessions: Sequence[tuple[bool | None, int]]) -> Json:
    kept, lost, unknown = (
        sum(cost for is_reverted, cost in sessions if is_reverted is fate)
        for fate in (False, True, None)
    )
    return {
        "productive_cost": kept / DOLLAR,
        "reverted_cost": lost / DOLLAR,
        "unknown_cost": unknown / DOLLAR,
        "total_cost": (kept + lost) / DOLLAR,
        "yield": kept / (kept + lost) if kept else 0,
        "reverted_count": sum(is_reverted is True for is_reverted, _ in sessions),
    }
