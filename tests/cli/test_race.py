"""`mj race`, and the route that runs its check."""

import json
import re
import subprocess
from contextlib import closing

import pytest

from mjolnir.cli.race.judging import cost_of
from mjolnir.cli.race.ranking import DiffSize, RaceEntry, ranked
from tests.cli.conftest import make_repository
from tests.support.daemon import Daemon, is_running, wait_until
from tests.support.sessions import RemoteSession, scripted_profile, start_session
from tests.support.shapes import shaped
from tests.support.terminal import Terminal

PASSED, FAILED = {"outcome": "passed"}, {"outcome": "failed"}
CHECK = "grep right answer || { echo not yet; exit 3; }"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    profiles = [
        scripted_profile("brief", "always=run: echo right > answer"),
        scripted_profile("wordy", "always=run: echo right > answer; seq 5 > notes"),
        scripted_profile("wrong", "always=run: echo wrong > answer"),
        scripted_profile("crashing", "always=run: echo right > answer; kill $PPID"),
    ]
    root = tmp_path_factory.mktemp("race")
    with make_repository(Daemon(root, "\n".join(profiles))) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def idle(daemon):
    return start_session(daemon, daemon.project)


@pytest.mark.slow
def test_the_smallest_passing_work_wins_and_can_be_applied(daemon):
    profiles = [f"--profile={name}" for name in ("crashing", "wrong", "wordy", "brief")]
    result = daemon.mj("race", "Answer.", *profiles, "--check", CHECK, cwd=daemon.project)
    assert result.returncode == 0, result
    assert re.findall(r"^\d  \w{8} +(\w+) +(.+?)  ", result.stdout, re.MULTILINE) == [
        ("brief", "passed"),
        ("wordy", "passed"),
        ("wrong", "check failed"),
        ("crashing", "failed"),
    ]
    assert "the check exited with status 3\n    not yet\n" in result.stdout
    [apply] = [line for line in result.stdout.splitlines() if "mj apply" in line]
    subprocess.run(apply, shell=True, cwd=daemon.project, env=daemon.env, check=True)
    assert {path.name for path in daemon.project.glob("[!.]*")} == {"README", "answer"}


@pytest.mark.slow
def test_a_race_that_is_left_can_be_picked_up_and_a_late_agent_never_wins(daemon):
    arguments = ("race", "permit", "--profile", "scripted", "-n", "2", "--check", "true")
    with Terminal(daemon.env, daemon.project, *arguments) as terminal:
        terminal.expect("needs an answer: mj attach")
        terminal.type("\x03")
        assert terminal.exit_status() == 130
    again = re.search(r"mj (race -s \w+ -s \w+ --check true)", terminal.text)[1].split()
    for session in again[2:5:2]:
        remote = RemoteSession(daemon, session)
        wait_until(lambda remote=remote: remote.get("/elicitations"), "its question")
    result = daemon.mj(*again, "--timeout", "1", "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["winner"]) == (1, None)
    assert [(each["problem"], each["check"]) for each in report["entries"]] == 2 * [
        ("interrupted after 1 s", None)
    ]


def test_a_race_that_cannot_be_fair_starts_nothing(daemon):
    before = daemon.call("GET", "/sessions")["sessions"]
    race = ("race", "Answer.", "--check", "true", "--profile", "brief")
    assert "no profile 'typo'" in daemon.mj(*race, "--profile", "typo", cwd=daemon.project).stderr
    assert "not in a Git repository" in daemon.mj(*race).stderr
    assert len(daemon.call("GET", "/sessions")["sessions"]) == len(before)


def test_a_check_keeps_the_end_of_its_output_and_leaves_nothing_running(idle):
    checked = idle.post("/check", command="seq 100000; cat README\r\nsleep 600 & echo $! >&2")
    *_, greeting, pid = checked["output"].split()
    assert (checked["outcome"], greeting, len(checked["output"])) == ("passed", "hello", 2**14)
    assert not is_running(int(pid))


def test_a_slow_check_never_passes(idle):
    checked = idle.post("/check", command="trap 'exit 0' TERM; sleep 600 & wait", timeout_secs=1)
    assert checked["outcome"] == "timeout"


def test_hanging_up_stops_a_check(daemon, idle):
    file = idle.directory / "pid"
    body = json.dumps({"command": "echo $$ > new; mv new pid; sleep 600"})
    with closing(daemon.connect(local=True)) as connection:
        connection.request("POST", f"/api/v1/sessions/{idle.id}/check", body)
        wait_until(file.exists, "the check to start")
    wait_until(lambda: not is_running(int(file.read_text())), "the check to end")


def test_a_blank_check_or_one_during_a_turn_is_refused(idle):
    assert idle.request("POST", "/check", {"command": " "}).status == 400
    turn = idle.prompt("until: never")
    idle.until_said("waiting")
    assert idle.request("POST", "/check", {"command": "true"}).status == 409
    idle.post("/interrupt-turn")
    idle.wait(turn)


def entry(name, lines=1, check=PASSED, **facts):
    return RaceEntry(
        name, name, check=shaped(check), changes=DiffSize(min(lines, 1), lines, 0), **facts
    )


@pytest.mark.parametrize(
    "ranking",
    [
        [entry("dear", dollars=9), entry("failing", check=FAILED, dollars=0)],
        [entry("dear", dollars=9), entry("idle", lines=0, dollars=0)],
        [entry("failing", check=FAILED), entry("lost", problem="no diff")],
        [entry("cheap", 90, dollars=1, tokens=9), entry("small", dollars=2, tokens=1)],
        [entry("frugal", 90, dollars=5, tokens=1), entry("unpriced", tokens=2)],
        [entry("small", dollars=5), entry("unmeasured", 2)],
        [entry("cheap", 9, dollars=1), entry("dear", dollars=2), entry("unpriced", check=FAILED)],
    ],
)
def test_entries_are_ranked_by_check_then_a_cost_that_all_report_then_size(ranking):
    assert ranked(ranking[::-1]) == ranking


def test_only_a_change_that_passes_can_win():
    losers = [entry("a", lines=0), entry("b", check=FAILED), entry("c", problem="lost")]
    assert [each.verdict for each in losers] == ["changed nothing", "check failed", "failed"]
    assert not any(each.can_win for each in losers)


@pytest.mark.parametrize(
    ("whole_turns", "unpriced", "dollars", "tokens"), [(2, 0, 1, 5), (2, 3, 9, 5), (1, 0, 9, None)]
)
def test_the_ledger_gives_a_cost_only_if_it_has_all_of_it(whole_turns, unpriced, dollars, tokens):
    usage = {
        "coverage": {"recorded_turns": 2, "full_turn_reports": whole_turns},
        "provider_session_cost": {"amount": 9, "currency": "USD"},
    }
    spent = {"spent_usd": 1, "spent_tokens": 5, "unpriced_tokens": unpriced}
    assert cost_of(shaped(usage), shaped(spent)) == {"dollars": dollars, "tokens": tokens}


def test_a_line_that_looks_like_a_heading_is_counted():
    patch = b"diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n--- a\n+++ b\ndiff --git a/y b/y"
    assert DiffSize.of(patch.splitlines()) == (2, 1, 1)
