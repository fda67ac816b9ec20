import shutil

from mjolnir.monitor.spending.projects import project_name
from tests.support.repositories import commit, git, make_repository

HOUR, DAY = 3600, 86400
START = 20_000 * DAY


def test_yield_remembers_a_revert_when_the_repository_has_gone(accounting, tmp_path):
    repository = make_repository(tmp_path / "app")
    for session, dollars in (("kept", 3), ("lost", 1)):
        accounting.seen(session, cwd=repository, head=commit(repository, {session: "text"}))
        accounting.post(session, session, 10, cost=dollars * 10**9)
    accounting.post("elsewhere", "r", 10, cost=5 * 10**9)
    assert accounting.chart(chart="yield", start=0, end=99)["yield"] == 1

    git(repository, "revert", "--no-edit", "HEAD")
    accounting.history.start()
    accounting.clock.advance(1800)
    shutil.rmtree(repository)
    assert accounting.chart(chart="yield", start=0, end=99)["projects"] == [
        {
            "project": "app",
            "productive_cost": 3,
            "reverted_cost": 1,
            "unknown_cost": 5,
            "total_cost": 4,
            "yield": 0.75,
            "reverted_count": 1,
        }
    ]


def test_dora(accounting, tmp_path):
    repository = make_repository(tmp_path / "app", {})

    def at(hours, *arguments):
        when = f"{START + hours * HOUR} +0000"
        git(repository, *arguments, GIT_AUTHOR_DATE=when, GIT_COMMITTER_DATE=when)

    def change(hours, message="Change"):
        at(hours, "commit", "--allow-empty", "--message", message)
        return git(repository, "rev-parse", "HEAD")

    accounting.seen("s", cwd=repository)
    accounting.seen("gone", cwd=tmp_path / "removed")
    whole = {"chart": "dora", "project": "app", "start": START, "end": START + 30 * DAY}
    assert "no release tag" in accounting.chart(**whole)["message"]

    first = change(0)
    at(10, "tag", "-m", "Release", "v1.0.0")
    change(14)
    at(16, "tag", "-m", "Hurried", "v1.0.1")
    change(100, f"Revert\n\nThis reverts commit {first}.")
    at(100, "tag", "v1.1.0")
    change(301, f"Revert what never shipped\n\nThis reverts commit {change(300)}.")
    at(320, "tag", "-m", "Not a release", "v2.0.0-rc1")
    at(346, "tag", "-m", "Release", "v2.0.0")

    names = ("deployment_frequency", "lead_time", "change_failure_rate", "mttr")
    chart = accounting.chart(**whole)
    assert [
        (chart[name]["value"], chart[name]["unit"], chart[name]["sample_size"]) for name in names
    ] == [
        (2, "per_week", 4),
        (10, "hours", 5),
        (50, "percent", 4),
        (48, "hours", 2),
    ]
    last = accounting.chart(**{**whole, "start": START + 200 * HOUR})
    assert [last[name]["available"] for name in names] == [False, True, True, False]
    assert not accounting.chart(**{**whole, "project": str(repository)})["available"]


def test_a_worktree_and_a_subdirectory_belong_to_their_repository(tmp_path):
    repository = make_repository(tmp_path / "app")
    git(repository, "worktree", "add", tmp_path / "feature")
    places = (repository / "src", tmp_path / "feature" / "src", "/no/such/notes")
    assert [project_name(str(place)) for place in places] == ["app", "app", "notes"]
