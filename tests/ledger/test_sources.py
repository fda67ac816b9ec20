"""Spend is found wherever an agent leaves it. Each test keeps to a project of its own."""

import json
import os
import time
import uuid

import pytest
import zstandard

from tests.support import claude_lines
from tests.support.daemon import Daemon, wait_until
from tests.support.spending import COST, MODEL, append, consent, response, spent

LONG_AGO = 1772407800
HUNDRED = {"input_tokens": 100, "output_tokens": 0}
MORE = {"input_tokens": 2000, "output_tokens": 0}


def lines(*records):
    return "".join(json.dumps(each) + "\n" for each in records).encode()


def arrive(path, content):
    """As `cp -p` would leave an old file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    (partial := path.with_name("partial")).write_bytes(content)
    os.utime(partial, (LONG_AGO, LONG_AGO))
    partial.rename(path)
    return path


def codex_line(kind, **payload):
    return {"timestamp": "2026-03-01T10:00:00Z", "type": kind, "payload": payload}


def rollout(project, tokens, *more):
    thread, usage = str(uuid.uuid4()), {"input_tokens": tokens}
    info = {"total_token_usage": usage, "last_token_usage": usage}
    return f"rollout-2026-03-01T10-00-00-{thread}.jsonl", lines(
        codex_line("session_meta", id=thread, cwd=f"/work/{project}"),
        codex_line("turn_context", model="gpt-5.5"),
        codex_line("event_msg", type="token_count", info=info),
        *more,
    )


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    config = '[profiles.work]\nkind = "claude"\nhome = "~/.claude-work"'
    daemon = Daemon(tmp_path_factory.mktemp("sources"), config)
    for folder in (".claude/projects", ".claude-work/projects", ".codex/archived_sessions"):
        (daemon.home / folder).mkdir(parents=True)
    (daemon.home / ".codex/sessions/2026/03/01").mkdir(parents=True)
    with daemon:
        consent(daemon)
        consent(daemon, "codex")
        spent(daemon)
        yield daemon
        assert "Traceback" not in daemon.log, daemon.log


def tokens_reach(daemon, project, total):
    wait_until(lambda: spent(daemon, f"project={project}")["total"]["total_tokens"] == total)


def test_archived_and_compressed_rollouts_count_once(daemon):
    days, archive = daemon.home / ".codex/sessions/2026/03/01", ".codex/archived_sessions"
    name, content = rollout("codex", 100)
    usual = arrive(days / name, content)
    other, text = rollout("codex", 2000)
    arrive(daemon.home / archive / other, text)
    tokens_reach(daemon, "codex", 2100)

    arrive(days / f"{name}.zst", zstandard.compress(content))
    usual.unlink()
    other, text = rollout("codex", 30_000)
    arrive(days / f"{other}.zst", zstandard.compress(text))
    tokens_reach(daemon, "codex", 32_100)


def test_a_profiles_home_is_read_and_old_files_are_searched(daemon):
    append(daemon.home, "usual", response("u", LONG_AGO, "/work/homes", **HUNDRED))
    asked = claude_lines.prompt("Where is the zeppelin?") | {"cwd": "/work/homes"}
    records = lines(asked, response("w", LONG_AGO, "/work/homes", **MORE))
    arrive(daemon.home / ".claude-work/projects/project/work.jsonl", records)
    tokens_reach(daemon, "homes", 2100)
    wait_until(lambda: "zeppelin" in daemon.mj("search", "zeppelin").stdout)


def test_an_advisor_gets_its_own_models_row(daemon):
    steps = [
        {"type": "message", **HUNDRED},
        {"type": "advisor_message", "model": "claude-opus-4-6", **MORE},
    ]
    reply = response("advised", LONG_AGO, "/work/advised", iterations=steps, **HUNDRED)
    append(daemon.home, "advised", reply, reply)
    tokens_reach(daemon, "advised", 2100)
    rows = spent(daemon, "project=advised&by=model")["rows"]
    by_model = {row["key"]: row["total_tokens"] for row in rows}
    assert by_model == {"claude-opus-4-6": 2000, "claude-sonnet-4-5": 100}


@pytest.mark.parametrize("kind", ["input_tokens", "output_tokens"])
def test_answers_that_share_a_gateways_id_all_count_and_a_copy_does_not(daemon, kind):
    def answer(second, tokens):
        usage = {"input_tokens": 0, "output_tokens": 0, kind: tokens}
        return response(kind, LONG_AGO + second, f"/work/{kind}", **usage)

    append(daemon.home, f"{kind}-1", answer(1, 100), answer(2, 200))
    append(daemon.home, f"{kind}-fork", answer(1, 100), answer(2, 200))
    append(daemon.home, f"{kind}-2", answer(3, 4000))
    tokens_reach(daemon, kind, 4300)


def test_the_fleet_and_the_monitor_show_the_ledgers_figure(daemon):
    append(daemon.home, "parent", response("p", time.time(), "/work/family"))
    for number in range(11):
        path = daemon.home / f".claude/projects/project/parent/subagents/agent-{number}.jsonl"
        arrive(path, lines(response(f"child{number}", LONG_AGO, "/work/family")))
    tokens_reach(daemon, "family", 12 * 120)

    def rows():
        return [each for each in daemon.call("GET", "/fleet")["sessions"] if each["id"] == "parent"]

    # The monitor finds the session apart from the ledger.
    [row] = wait_until(rows)
    assert row["cost_usd"] == 12 * COST / 10**9
    shown = f'"ledger_cost_usd":{row["cost_usd"]}'.encode()
    wait_until(lambda: shown in daemon.monitor("GET", "/api/v1/sessions").body)


def test_only_the_accounts_own_bucket_is_its_quota(daemon):
    def reading(limit_id, percent, later=0):
        window = {"used_percent": percent, "window_minutes": 300, "resets_at": reset + later}
        limits = {"limit_id": limit_id, "primary": window}
        record = codex_line("event_msg", type="token_count", rate_limits=limits)
        return record | {"timestamp": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())}

    reset = int(time.time()) + 3600
    name, content = rollout("quota", 1, reading("codex", 76), reading("codex_bengalfox", 0, 900))
    path = daemon.home / ".codex/sessions/2026/03/01" / name
    path.write_bytes(content)
    wait_until(lambda: "76%" in daemon.mj("quota").stdout)
    with daemon.events("/fleet/stream") as stream:
        version = next(stream).data["quota_version"]
        with path.open("ab") as file:
            file.write(lines(reading("codex", 95)))
        assert any(each.data["quota_version"] > version for each in stream)
    assert "95%" in daemon.mj("quota").stdout


def test_the_viewers_history_keeps_a_filter_on_the_axis_that_it_groups_by(daemon):
    for project in ("kept", "dropped"):
        append(daemon.home, project, response(project, time.time(), f"/work/{project}", MODEL))
        tokens_reach(daemon, project, 120)
    chart = daemon.call("GET", "/history?group=project&project=kept&filter_group=true")
    assert (chart["total"], chart["includes_managed"]) == (COST / 10**9, True)
    assert daemon.call("GET", "/history?group=project&project=kept")["total"] > chart["total"]
    assert daemon.monitor("GET", "/api/v1/history").json["includes_managed"] is False
