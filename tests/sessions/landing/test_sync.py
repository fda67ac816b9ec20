"""Bringing the base branch into a session, and seeing conflicts coming."""

import pytest

from tests.support.daemon import wait_until
from tests.support.landing import commit, land
from tests.support.repositories import contents, git
from tests.support.sessions import start_session

LINES = "".join(f"{number}\n" for number in range(1, 21))


def files_in_diff(session):
    lines = session.request("GET", "/diff").body.decode().splitlines()
    return [line.split(" b/")[-1] for line in lines if line.startswith("diff --git")]


def test_unpushed_commits_arrive_and_uncommitted_work_stays_as_it_was(shared, project):
    commit(project, "Lines", lines=LINES)
    work = (
        "run: touch own && git add own && git commit -qm own && sed -i s/^1$/staged/ lines"
        " && git add lines && sed -i s/^9$/unstaged/ lines && touch untracked"
    )
    session = start_session(shared, project, prompt=work)
    commit(project, "Theirs", lines=LINES.replace("20", "theirs"), new="new\n")
    directory, before = session.directory, contents(session.directory)
    synced = session.post("/sync")
    assert (synced["commits"], synced["conflicts"], synced["branch"]) == (1, [], "main")
    assert git(directory, "status", "--short").splitlines() == ["MM lines", "?? untracked"]
    assert {"staged", "unstaged", "theirs"} < set((directory / "lines").read_text().split())
    assert files_in_diff(session) == ["lines", "own", "untracked"]
    assert session.post("/sync")["commits"] == 0

    session.suspend()
    session.resume()
    assert files_in_diff(session) == ["lines", "own", "untracked"]
    assert shared.mj("sync", "-s", session.id, "--undo").returncode == 0
    assert contents(directory) == before
    assert files_in_diff(session) == ["lines", "own", "untracked"]
    assert session.request("POST", "/sync/undo", {}).status == 409


@pytest.mark.slow
def test_every_kind_of_conflict_goes_to_the_agent_and_keeps_the_work_from_landing(shared, project):
    commit(project, "Base", text="base\n", gone="base\n")
    session = start_session(
        shared, project, prompt="run: echo mine | tee text gone; git commit -qam m"
    )
    git(project, "rm", "--quiet", "gone")
    commit(project, "Theirs", text="theirs\n")
    synced = session.post("/sync")
    assert synced["conflicts"] == ["gone.conflict", "text"]
    session.wait(synced["turn_id"])
    assert "- text" in session.texts("user")[-1]
    assert (session.directory / "text").read_text() == (
        "<<<<<<< this session\nmine\n=======\ntheirs\n>>>>>>> the base branch\n"
    )
    session.answer("run: echo both > text")
    [refused] = land([session], rounds=0)
    assert (refused["state"], refused["output"]) == (
        "failed",
        "Conflict markers remain in gone.conflict.",
    )
    session.answer("run: rm gone gone.conflict")
    assert land([session])[0]["state"] == "landed"
    assert (project / "text").read_text() == "both\n"
    assert git(project, "log", "--merges") == ""


@pytest.mark.slow
def test_the_fleet_shows_which_sessions_conflict_with_each_other_and_with_the_base(shared, project):
    commit(project, "Lines", lines=LINES)
    edits = ["s/^1$/one/", "s/^1$/uno/", "s/^20$/twenty/"]
    one, other, apart = sessions = [
        start_session(shared, project, prompt=f"run: sed -i {each} lines") for each in edits
    ]

    def conflicts():
        rows = {row["id"]: row["conflicts"] for row in shared.call("GET", "/fleet")["sessions"]}
        return [rows[each.id] for each in sessions]

    def against(name):
        return [{"with": name, "paths": ["lines"]}]

    wait_until(lambda: conflicts() == [against(other.id), against(one.id), []])
    assert f"conflicts with {other.id[:8]}" in shared.mj("sessions").stdout
    assert git(apart.directory, "status", "--short").strip() == "M lines"
    land([one])
    wait_until(lambda: conflicts() == [[], against("main"), []])
    other.answer("run: git checkout lines")
    wait_until(lambda: conflicts() == [[], [], []])
