"""The four DORA figures of a repository whose releases are tags."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import median

from attrs import frozen

from mjolnir.ledger.git import Commit, GitHistory, Tag
from mjolnir.ledger.history.timelines import DAY, HOUR, Timeline
from mjolnir.model.errors import Failed
from mjolnir.protocol import Json

_ABBREVIATION = 7


@frozen
class Release:
    at: int
    # When each commit that it was the first to ship was authored.
    authored: Sequence[int]
    # If it is a fix, the time of the release that it fixes.
    fixes: int | None


def read_dora(
    git: GitHistory, project: str, directories: Sequence[str], timeline: Timeline
) -> Json:
    """From the first directory that is still a repository. Blocks."""
    for directory in directories:
        try:
            tags = [tag for tag in git.releases(directory) if tag.at < timeline.end]
            tips = [tag.commit for tag in tags]
            commits = git.commits(directory, tips) if tips else {}
            reverts = git.reverts(directory, tips) if tips else {}
        except Failed:
            continue
        problem = None if tags else "the repository has no release tag such as v1.2.3"
        return _chart(project, timeline, list(releases(tags, commits, reverts)), problem)
    return _chart(project, timeline, [], "no session has been seen in a repository of that name")


def releases(
    tags: Sequence[Tag], commits: Mapping[str, Commit], reverts: Mapping[str, Sequence[str]]
) -> Iterator[Release]:
    unshipped = dict(commits)
    shipped_at: dict[str, list[tuple[str, int]]] = {}
    previous = None
    for tag in tags:
        new, waiting = {}, [tag.commit]
        while waiting:
            if commit := unshipped.pop(name := waiting.pop(), None):
                new[name] = commit.authored_at
                waiting += commit.parents
        faulty = [
            at
            for name in new
            for reverted in reverts.get(name, ())
            for whole, at in shipped_at.get(reverted[:_ABBREVIATION], ())
            if whole.startswith(reverted)
        ]
        hurried = previous if previous is not None and tag.at - previous < DAY else None
        yield Release(tag.at, list(new.values()), min(faulty, default=hurried))
        for name in new:
            shipped_at.setdefault(name[:_ABBREVIATION], []).append((name, tag.at))
        previous = tag.at


def _chart(project: str, timeline: Timeline, every: Sequence[Release], problem: str | None) -> Json:
    within = [release for release in every if release.at >= timeline.start]
    number = len(within)
    weeks = (within[-1].at - within[0].at) / (7 * DAY) if within else 0
    leads = [max(each.at - authored, 0) / HOUR for each in within for authored in each.authored]
    repairs = [(each.at - each.fixes) / HOUR for each in within if each.fixes is not None]

    def metric(value: float | None, unit: str, samples: int, needs: str) -> Json:
        known = {"value": value or 0, "unit": unit, "sample_size": samples}
        if value is None:
            return {**known, "available": False, "message": f"needs {needs} in the range"}
        return {**known, "available": True}

    return {
        "range": timeline.name,
        "chart": "dora",
        "project": project,
        "start": timeline.start,
        "end": timeline.end,
        "available": problem is None,
        "message": problem or "",
        "deployment_frequency": metric(
            number / weeks if weeks else None, "per_week", number, "two releases"
        ),
        "lead_time": metric(median(leads) if leads else None, "hours", len(leads), "a release"),
        "change_failure_rate": metric(
            100 * len(repairs) / number if number else None, "percent", number, "a release"
        ),
        "mttr": metric(median(repairs) if repairs else None, "hours", len(repairs), "a fix"),
    }
