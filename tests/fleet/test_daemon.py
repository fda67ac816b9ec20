"""The fleet, quota and budgets in a real daemon. Each test keeps to an account of its own."""

import json
import time

import pytest

from tests.support import claude_lines
from tests.support.daemon import Daemon, wait_until
from tests.support.delegation import CONFIG, call, hears, spawn, start_parent, steps
from tests.support.sessions import create_session, scripted_profile, start_session, workspace_of
from tests.support.spending import COST, MODEL, append, consent

SOON = int(time.time()) + 3600
PROFILES = "\n".join(
    [
        scripted_profile("personal", kind="claude") + "reserve_percent = 10",
        scripted_profile("careful") + "reserve_percent = 10",
        scripted_profile("first") + 'fallback_profile = "second"',
        scripted_profile("second"),
        scripted_profile("plain"),
        *(scripted_profile(name, "models=rare") for name in ("drained", "fresh")),
        CONFIG,
    ]
)


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("fleet"), PROFILES) as daemon:
        yield daemon
        assert "Traceback" not in daemon.log, daemon.log


def reporting(used):
    limit = {"rateLimitType": "five_hour", "utilization": used, "resetsAt": SOON}
    update = {"sessionUpdate": "usage_update", "used": 90, "size": 100}
    return f"updates: {json.dumps([update | {'_meta': {'_claude/rateLimit': limit}}])}"


def spending():
    counts = {"inputTokens": 100, "outputTokens": 20}
    meta = {"quota": {"model_usage": [{"model": MODEL, "token_count": counts}]}}
    result = {"stopReason": "end_turn", "usage": counts, "_meta": meta}
    return steps("say: paid", f"reply: {json.dumps({'result': result})}")


def out_of_quota():
    error = {"code": -32603, "message": "You've hit your usage limit. Try again in 2 hours."}
    return f"reply: {json.dumps({'error': error})}"


def rows(daemon):
    return {row["id"]: row for row in daemon.call("GET", "/fleet")["sessions"]}


def held(session):
    """Its hold, once a prompt is waiting behind that."""
    return wait_until(lambda: (now := session.get())["queued_prompts"] and now.get("hold"))


def turns(session):
    return sum(event["type"] == "turn_started" for event in session.events())


def mj(daemon, *arguments):
    done = daemon.mj(*arguments)
    assert done.returncode == 0, done
    return done.stdout


@pytest.mark.slow
def test_managed_and_watched_sessions_are_one_list_with_the_needy_first(daemon, project):
    consent(daemon)
    session = start_session(daemon, project)
    for path in ("/fleet", "/fleet/stream", "/quota", "/budgets"):
        assert daemon.request("GET", path, headers={"Authorization": None}).status == 401
    with daemon.events("/fleet/stream") as stream:
        assert session.id in [row["id"] for row in next(stream).data["sessions"]]
        append(daemon.home, "by-hand", claude_lines.prompt("Go"))
        change = next(each.data for each in stream if "by-hand" in each.data["order"])
        assert [(row["id"], row["managed"]) for row in change["sessions"]] == [("by-hand", False)]
        session.turn(spending())
        session.prompt("ask")
        asking = next(
            row for each in stream for row in each.data["sessions"] if "elicitation_id" in row
        )
        assert (asking["needs_person"], asking["cost_usd"]) == (True, COST / 10**9)
        listed = [line.split()[:2] for line in mj(daemon, "ps").splitlines()[1:]]
        assert listed == [[session.id[:8], "waiting"], ["by-hand", "working"]]
        session.destroy()
        assert any(session.id not in each.data["order"] for each in stream)


@pytest.mark.slow
def test_a_prompt_held_by_the_reserve_survives_a_restart_and_is_sent_once(daemon, project):
    def statusline(percent, resets_at):
        limits = {"five_hour": {"used_percentage": percent, "resets_at": resets_at}}
        path = daemon.home / ".claude/projects/project/elsewhere.jsonl"
        body = {"transcript_path": str(path), "rate_limits": limits}
        assert daemon.monitor("POST", "/api/v1/hooks/claudecode/statusline", body).status == 200

    consent(daemon, permission="statusline")
    session = start_session(daemon, project, profile_id="personal")
    statusline(95, SOON)
    assert "95%" in mj(daemon, "quota")
    turn = session.prompt("run: echo once >> count")
    hold = held(session)
    assert (hold["reason"], hold["until_ms"]) == ("quota", SOON * 1000)

    daemon.kill()
    daemon.start()
    late = session.wait(turn, timeout_secs=1)
    assert (late["outcome"], late["hold"]) == ("timeout", hold)
    assert "held until" in late["message"]
    assert "reserve of 10%" in mj(daemon, "ps")

    statusline(0, SOON + 5 * 3600)
    assert session.wait(turn)["outcome"] == "finished"
    assert ((session.directory / "count").read_text(), turns(session)) == ("once\n", 1)


@pytest.mark.slow
def test_what_a_turn_reports_as_it_ends_holds_the_prompt_behind_it(daemon, project, tmp_path):
    session = start_session(daemon, project, profile_id="careful")
    session.prompt(steps(f"until: {tmp_path / 'go'}", reporting(0.95)))
    behind = session.prompt("say: behind", queue=True)
    (tmp_path / "go").touch()
    assert (held(session)["reason"], turns(session)) == ("quota", 1)
    row = rows(daemon)[session.id]
    assert (row["quota"]["used_percent"], row["context"]["pressure"]) == (95, "critical")
    assert not row["needs_person"]

    session.suspend()
    session.post("/resume", queue="start")
    session.until(lifecycle="live")
    assert (held(session)["reason"], turns(session)) == ("quota", 1)

    daemon.configure(PROFILES.replace("reserve_percent = 10", "reserve_percent = 2"))
    mj(daemon, "quota")
    assert session.wait(behind)["final_message"] == "behind"
    daemon.configure(PROFILES)


def test_a_codex_transcript_gives_its_accounts_reading(daemon):
    name, window = "019e0000-0001-7000-8000-000000000000", {"used_percent": 17, "resets_at": SOON}
    limits = {"primary": window | {"window_minutes": 300}, "plan_type": "plus"}
    lines = [
        {"type": "session_meta", "payload": {"id": name}},
        {"type": "event_msg", "payload": {"type": "token_count", "rate_limits": limits}},
    ]
    stamp = {"timestamp": time.strftime("%FT%TZ", time.gmtime())}
    path = daemon.home / f".codex/sessions/2026/03/01/rollout-2026-03-01T10-00-00-{name}.jsonl"
    path.parent.mkdir(parents=True)
    path.write_text("".join(json.dumps(line | stamp) + "\n" for line in lines))
    consent(daemon, "codex")
    shown = wait_until(lambda: rows(daemon).get(name, {}).get("quota"))
    assert (shown["account"], shown["used_percent"]) == (f"codex:{daemon.home}/.codex", 17)


def test_a_quota_stop_answers_at_once_and_an_interrupt_calls_off_its_recovery(daemon, project):
    session = start_session(daemon, project, profile_id="plain")
    ended = session.turn(out_of_quota())
    recovery = ended["quota_recovery"]
    assert (ended["outcome"], ended["message"]) == ("quota_limit", recovery["notice"])
    assert recovery["reset_at_ms"] / 1000 == pytest.approx(time.time() + 7200, abs=120)
    assert (session.get()["quota_recovery"], turns(session)) == (recovery, 1)
    assert not rows(daemon)[session.id]["needs_person"]
    session.post("/interrupt-turn")
    session.until(quota_recovery=None)


@pytest.mark.slow
def test_a_fallback_takes_over_the_work_that_quota_stopped(daemon, project):
    session = start_session(daemon, project, profile_id="first")
    session.answer("run: echo kept > work")
    assert session.turn(out_of_quota())["outcome"] == "quota_limit"
    session.until(profile_id="second", lifecycle="live")
    ended = session.wait()
    assert (ended["outcome"], ended["turn_number"], ended.get("hold")) == ("finished", 3, None)
    assert session.texts("user")[-1].startswith("[continuation]")
    assert (session.directory / "work").read_text() == "kept\n"


def test_headroom_chooses_the_profile(daemon, project):
    first = start_session(daemon, project, profile_id="drained")
    first.answer(steps(reporting(1), "say: that was all"))
    wait_until(lambda: "quota" in rows(daemon)[first.id])
    chosen = create_session(daemon, project, profile_id=None, model="rare")
    assert chosen.get()["profile_id"] == "fresh"


def test_a_budget_lets_one_turn_overshoot_and_holds_until_it_is_raised(daemon, project):
    session = create_session(daemon, project, budget={"usd": 0.0001, "tokens": 5000})
    first, second = (session.prompt(spending(), queue=True) for _ in range(2))
    assert session.wait(first)["outcome"] == "finished"
    hold = held(session)
    assert hold == {"reason": "budget", "message": "the session's budget of $0.0001 is spent"}
    assert [e["data"]["hold"] for e in session.events() if e["type"] == "held"] == [hold]
    assert (rows(daemon)[session.id]["needs_person"], turns(session)) == (True, 1)

    assert "$5.00 or 5,000 tokens" in mj(daemon, "budget", "-s", session.id, "--usd", "$5")
    assert session.wait(second)["outcome"] == "finished"
    assert session.get("/budget")["spent_usd"] == 2 * COST / 10**9


@pytest.mark.slow
def test_a_sub_agent_spends_its_parents_budget(daemon, project):
    parent = start_parent(daemon, project, budget={"tokens": 100})
    child = spawn(parent, steps(call("handback", report="all done"), spending()))
    assert "100 tokens is spent" in wait_until(lambda: parent.get().get("hold"))["message"]
    listed = [each.get("session_id") for each in daemon.call("GET", "/budgets")["budgets"]]
    assert (parent.id in listed, child.id in listed) == (True, False)
    assert child.request("PUT", "/budget", {"tokens": 999}).status == 409
    daemon.call("DELETE", f"/sessions/{parent.id}/budget")
    assert len(hears(parent, "all done")) == 1


def test_a_daily_budget_covers_every_session_of_its_workspace(daemon, project):
    thrifty = workspace_of(daemon, "thrifty")
    spender, other = (start_session(daemon, project, workspace_id=thrifty) for _ in range(2))
    mj(daemon, "budget", "--daily", "--workspace=thrifty", "--tokens=0.1k")
    spender.turn(spending())
    wait_until(lambda: other.get().get("hold"))
    turn = other.prompt("say: at last")
    assert "daily budget of 100 tokens" in held(other)["message"]
    daemon.call("DELETE", f"/workspaces/{thrifty}/budget")
    assert other.wait(turn)["final_message"] == "at last"


@pytest.mark.parametrize(
    ("budget", "complaint"),
    [({}, "needs"), ({"usd": -1}, "from 0"), ({"tokens": 1.5}, "tokens"), ({"eur": 1}, "eur")],
)
def test_a_bad_budget_is_refused(daemon, budget, complaint):
    refused = daemon.request("PUT", f"/workspaces/{workspace_of(daemon)}/budget", budget)
    assert (refused.status, complaint in refused.body.decode()) == (400, True)


def test_a_fallback_that_does_not_exist_is_refused(daemon, project):
    daemon.configure(PROFILES.replace('= "second"', '= "shell"'))
    done = daemon.mj("run", "--profile=first", "say: hi", cwd=project)
    daemon.configure(PROFILES)
    assert "fallback_profile" in done.stderr
    assert "another agent's profile" in done.stderr


def test_a_budget_stops_a_running_turn_whose_agent_reports_its_cost(daemon, project, tmp_path):
    def costing(dollars):
        cost = {"amount": dollars, "currency": "USD"}
        update = {"sessionUpdate": "usage_update", "used": 1, "size": 100, "cost": cost}
        return f"updates: {json.dumps([update])}"

    session = start_session(daemon, project, profile_id="plain", budget={"usd": 1})
    assert session.turn(steps(costing(0.4), "say: cheap"))["outcome"] == "finished"
    stopped = session.turn(steps(costing(1.5), f"until: {tmp_path / 'never'}"))
    assert stopped["outcome"] != "finished"
    assert stopped["message"] == "The turn was stopped: the session's budget of $1.00 is spent."
    assert daemon.call("GET", f"/sessions/{session.id}/budget")["spent_usd"] == 1.5


@pytest.mark.slow
def test_a_race_gives_each_entry_a_budget(daemon, project):
    entry = "--profile=plain", f"--project-directory={project}"
    done = daemon.mj("race", *entry, "--budget-tokens=0", "--check=true", "say: never")
    assert (done.returncode, "budget of 0 tokens is spent" in done.stdout) == (1, True), done
