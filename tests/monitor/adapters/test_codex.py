import json

import pytest

from mjolnir.model.tokens import Tokens
from mjolnir.monitor.adapters.codex import CodexAdapter
from mjolnir.monitor.events import Used
from tests.support.following import Follower

PARENT, CHILD, SIBLING = (f"019e0000-000{n}-7000-8000-000000000000" for n in (1, 3, 4))
LATER_TURN = "019e0000-0009-7000-8000-000000000000"


def line(kind, second=0, **payload):
    return {"timestamp": f"2026-03-01T10:00:{second:02}Z", "type": kind, "payload": payload}


def event(kind, **payload):
    return line("event_msg", type=kind, **payload)


def message(role, text):
    return line("response_item", type="message", role=role, content=[{"text": text}])


def count(total, last=None, second=0):
    usage = {"total_token_usage": total, "last_token_usage": total if last is None else last}
    info = {name: {"input_tokens": tokens} for name, tokens in usage.items()}
    return line("event_msg", second, type="token_count", info=info)


@pytest.fixture
def rollout(tmp_path):
    def start(id, day="01", **header):
        name = f"2026/03/{day}/rollout-2026-03-{day}T10-00-00-{id}.jsonl"
        return Follower(CodexAdapter(), tmp_path, name).append(
            line("session_meta", id=id, **header)
        )

    return start


def test_a_turn(rollout):
    session = rollout(PARENT, cwd="/work", cli_version="0.130.0")
    assert session.append(message("user", "<environment_context>…")).state == "ready"
    for each in (
        event("task_started", model_context_window=1000),
        line("turn_context", model="gpt-5.5"),
        message("user", "Fix it"),
        event("user_message", message="Fix it"),
        line("response_item", type="function_call", name="exec_command", call_id="a"),
        line("response_item", type="function_call_output", call_id="a"),
        count(650),
        message("assistant", "Fixed."),
    ):
        assert session.append(each).state == "working"
    assert session.append(event("task_complete")).state == "ready"
    expected = {"task_summary": "Fix it", "completed_turns": 1, "pressure_level": "caution"}
    assert expected.items() <= session.metrics.items()


def test_input_leaves_out_the_cache(rollout):
    total = {"input_tokens": 100, "cached_input_tokens": 40, "cache_write_input_tokens": 10}
    info = {"total_token_usage": {**total, "output_tokens": 20, "reasoning_output_tokens": 5}}
    session = rollout(PARENT).append(event("token_count", info=info))
    assert session.reading.spending.tokens == Tokens(50, 20, 40, 10)


@pytest.mark.parametrize(
    ("counts", "total"),
    [
        ([(100,), (100,), (150, 50)], 150),
        ([(100,), (80, 5), (120, 20)], 120),
        ([(100,), (30,), (70, 40)], 170),
    ],
    ids=["repeated", "stale", "restarted"],
)
def test_only_growth_is_counted(rollout, counts, total):
    session = rollout(PARENT).append(*(count(*each) for each in counts))
    assert session.metrics["cum_input_tokens"] == total


@pytest.mark.parametrize(
    "link",
    [
        {"forked_from_id": PARENT},
        {"source": {"subagent": {"thread_spawn": {"parent_thread_id": PARENT}}}},
    ],
)
def test_forks_do_not_count_the_history_that_they_copy(rollout, link):
    history = [count(60), count(60), count(100, 40)]
    sessions = [rollout(PARENT).append(*history)]
    for id in (CHILD, SIBLING):
        sessions.append(rollout(id, day="02", **link))
        for each in (line("session_meta", id=PARENT), *history, count(150, 50)):
            sessions[-1].append(each)
    assert [each.metrics["cum_input_tokens"] for each in sessions] == [100, 50, 50]
    used = [event for each in sessions for event in each.events if isinstance(event, Used)]
    assert sum({event.response: event.tokens.total for event in used}.values()) == 200


@pytest.mark.parametrize("own", [count(150, 50), count(50)], ids=["inherited", "from zero"])
def test_a_fork_that_copies_nothing_counts_its_first_response(rollout, own):
    rollout(PARENT).append(count(50), count(100, 50))
    child = rollout(CHILD, forked_from_id=PARENT)
    child.append(event("task_started", turn_id=LATER_TURN), own)
    assert child.metrics["cum_input_tokens"] == 50


def test_a_fork_whose_origin_is_gone_goes_by_time(rollout):
    child = rollout(CHILD, forked_from_id=PARENT).append(count(100), count(150, 50, second=5))
    assert child.metrics["cum_input_tokens"] == 50


def test_only_a_sub_agent_has_a_parent(rollout):
    assert rollout(SIBLING, forked_from_id=PARENT).transcript.parent_id is None
    child = rollout(CHILD, session_id=PARENT, thread_source="subagent", parent_thread_id=PARENT)
    assert (child.transcript.session_id, child.transcript.parent_id) == (CHILD, PARENT)


def test_a_proposed_plan_waits_for_the_next_prompt(rollout):
    plan = message("assistant", "<proposed_plan>Split it.</proposed_plan>")
    session = rollout(PARENT).append(plan, event("task_complete"))
    assert session.state == "waiting"
    assert session.append(message("user", "Go")).state == "working"


def test_an_aborted_turn_is_ready(rollout):
    call = line("response_item", type="custom_tool_call", name="apply_patch", call_id="a")
    session = rollout(PARENT).append(call, event("turn_aborted"), message("user", "<turn_aborted>"))
    assert (session.state, session.metrics["last_was_user_interrupt"]) == ("ready", True)


@pytest.mark.parametrize(
    ("info", "shown"),
    [
        ("usage_limit_exceeded", {"class": "usage_limit_exceeded"}),
        ({"stream": {"http_status_code": 502}}, {"class": "stream", "http_status": 502}),
    ],
)
def test_a_failed_turn(rollout, info, shown):
    failure = event("task_complete", error={"message": "No", "codex_error_info": info})
    session = rollout(PARENT).append(failure)
    assert session.state == "error"
    assert session.metrics["session_error"] == {"phase": "terminal", "message": "No", **shown}


def test_quota_and_plan(rollout):
    window = {"used_percent": 17.0, "window_minutes": 300, "resets_at": 1772370000}
    steps = json.dumps({"plan": [{"step": "Read", "status": "in_progress"}]})
    session = rollout(PARENT).append(
        event("token_count", info=None, rate_limits={"primary": window, "plan_type": "plus"}),
        event("token_count", info=None, rate_limits={"primary": None}),
        line("response_item", type="function_call", name="update_plan", arguments=steps),
    )
    quota = {"windows": [window], "plan_type": "plus", "sampled_at": 1772359200}
    assert json.loads(json.dumps(session.metrics["rate_limit"])) == quota
    assert session.metrics["tasks"] == [{"id": "1", "subject": "Read", "status": "in_progress"}]


def test_reading_usage_alone_finds_the_same_usage(rollout):
    lines = line("turn_context", model="gpt-5.5"), message("user", "Go"), count(60), count(100, 40)
    session = rollout(PARENT).append(*lines)
    quick = session.adapter.for_usage().read(session.transcript, {}).events
    used = [event for event in session.events if isinstance(event, Used)]
    assert [event for event in quick if isinstance(event, Used)] == used
    assert [event.model for event in used] == ["gpt-5.5"] * 2
