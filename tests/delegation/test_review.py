import json

import pytest

from tests.support.daemon import Daemon, wait_until
from tests.support.delegation import call, hears, spawn, steps
from tests.support.repositories import git
from tests.support.sessions import RemoteSession, creation, scripted_profile, start_session

# The reviewer says what the checkout's reviewer.sh prints.
REVIEWING = "mode-option=default+read-only,always=run: . ./reviewer.sh"
CONFIG = f"""
{scripted_profile("scripted")}models = ["small"]
{scripted_profile("reviewing", REVIEWING)}models = ["large"]
[review]
reviewers = [{{ model = "large" }}]
[subagents]
straightforward = {{ model = "small" }}
"""
CLEAN = '{"findings": []}'


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("review"), CONFIG) as daemon:
        yield daemon
        assert "Traceback" not in daemon.log, daemon.log


def reviewer_says(author, reply, first=""):
    (author.directory / "reviewer.sh").write_text(f"{first}\necho '{reply}'\n")


def commit(author, text):
    author.answer(f"run: echo {text} > work.txt && git add work.txt && git commit -qm {text}")


def push(author):
    return author.answer("run: git push -q origin HEAD:refs/heads/work 2>&1 && echo pushed; true")


def verdict(author):
    return wait_until(lambda: author.get("/review")["review"].get("verdict"), "a verdict")


def refusal(author):
    refused = author.request("POST", "/review")
    assert refused.status == 409
    return refused.json["error"]


@pytest.mark.slow
def test_findings_block_a_push_until_they_are_fixed_or_overridden(daemon, project):
    author = start_session(daemon, project, subagents={"mode": "mjolnir"})
    assert author.get("/review") == {"session_id": author.id, "trigger": "push", "review": None}
    assert "no change" in refusal(author)
    commit(author, "wrong")
    (author.directory / "work.txt").write_text("uncommitted")
    assert "commit the tracked changes" in refusal(author)
    git(author.directory, "checkout", "work.txt")
    assert "has not passed review" in push(author)
    pushing = "run: git push -q origin HEAD:refs/heads/work 2> refused.txt"
    spawn(author, steps(pushing, call("handback", report="tried")))
    hears(author, "tried")
    assert "Hand back" in (author.directory / "refused.txt").read_text()

    reviewer_says(author, '{"findings": ["work.txt:1: is wrong"]}')
    author.answer(call("request_review", note="for a purpose"))
    assert verdict(author) == {"kind": "findings", "text": "1. (large) work.txt:1: is wrong"}
    hears(author, "is wrong")
    [role] = author.get("/review")["review"]["roles"]
    [task] = RemoteSession(daemon, role["child_session_id"]).texts("user")
    assert (role["state"], "+wrong" in task, "for a purpose" in task) == ("findings", True, True)
    assert "has not passed review" in push(author)
    assert "one reason for each" in author.answer(call("override_review", reasons=[]))
    author.answer(call("override_review", reasons=[{"finding": 1, "reason": "it is meant"}]))
    assert "overridden: it is meant" in daemon.mj("review", "status", "--session", author.id).stdout
    assert push(author) == "pushed\n"

    commit(author, "right")
    assert "has not passed review" in push(author)
    reviewer_says(author, CLEAN)
    daemon.mj("review", "start", "--session", author.id)
    assert verdict(author)["kind"] == "clean"
    hears(author, ": clean.")
    author.suspend()
    author.resume()
    assert push(author) == "pushed\n"
    assert git(project, "show", "work:work.txt") == "right"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "why"),
    [
        ("echo; exit", "it said nothing"),
        ("kill -KILL $PPID; exit", "its turn ended as"),
        ("echo Looks good to me.; rmdir claimed; exit", "its reply is no review"),
    ],
)
def test_a_reviewer_that_fails_says_nothing_or_rambles_is_never_clean(daemon, project, script, why):
    # Only one of two misbehaves, unless it takes a reminder to see that.
    reviewers = [{"model": "large", "effort": "high"}] * (1 if "rmdir" in script else 2)
    author = start_session(daemon, project, review={"mode": "push", "reviewers": reviewers})
    commit(author, "work")
    reviewer_says(author, CLEAN, f"mkdir claimed 2> /dev/null && {{ {script}; }}")
    assert author.post("/review") == {"session_id": author.id, "started": True}
    reached = verdict(author)
    assert (reached["kind"], f"large:high failed: {why}" in reached["text"]) == ("failed", True)
    states = [each["state"] for each in author.get("/review")["review"]["roles"]]
    assert sorted(states, reverse=True) == ["failed", "done"][: len(reviewers)]
    hears(author, why)
    assert "only a verdict of findings" in author.answer(call("override_review", reasons=[]))
    assert "has not passed review" in push(author)


@pytest.mark.slow
def test_a_review_outlives_a_suspend_and_the_daemon(daemon, project, tmp_path):
    author = start_session(daemon, project)
    commit(author, "work")
    began, go = tmp_path / "began", tmp_path / "go"
    reviewer_says(author, CLEAN, f"touch {began}; until [ -e {go} ]; do sleep 0.1; done")
    author.post("/review")
    wait_until(began.exists, "the reviewer to begin")
    assert "a review is running" in refusal(author)
    author.suspend()
    began.unlink()
    author.resume()
    wait_until(began.exists, "another reviewer to begin")
    daemon.kill()
    go.touch()
    daemon.start()
    assert verdict(author)["kind"] == "clean"
    assert len(hears(author, ": clean.")) == 1
    assert author.get("/review")["trigger"] == "push"
    assert push(author) == "pushed\n"


def test_review_can_be_turned_off(daemon, project):
    author = start_session(daemon, project, review={"mode": "off"}, no_project_memory=True)
    commit(author, "work")
    assert (author.get("/review")["trigger"], json.loads(author.answer("tools"))) == ("off", [])
    assert "review off" in refusal(author)
    assert push(author) == "pushed\n"


@pytest.mark.parametrize(
    ("fields", "status", "named"),
    [
        ({"review": {"mode": "turn"}}, 400, "review.mode"),
        ({"review": {"mode": "push", "reviewers": [{"model": "large"}] * 4}}, 400, "at most 3"),
        ({"review": {"mode": "push"}, "profile_id": "shell"}, 400, "not shell"),
        ({"review": {"mode": "push", "reviewers": [{"model": "absent"}]}}, 422, "reviewer"),
    ],
)
def test_a_review_that_cannot_be_had_is_refused(daemon, project, fields, status, named):
    refused = daemon.request("POST", "/sessions", creation(daemon, project, **fields))
    assert (refused.status, named in refused.json["error"]) == (status, True), refused.json
