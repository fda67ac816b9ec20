import json

import pytest


def reporting(session, usage, scope=None):
    result = {"stopReason": "end_turn", "usage": usage}
    if scope:
        result["_meta"] = {"mjolnir.dev/usage-scope": scope}
    return session.turn(f"reply: {json.dumps({'result': result})}")


@pytest.mark.slow
def test_only_reports_of_a_whole_turn_are_totalled_and_absent_stays_absent(session):
    counts = {"totalTokens": 120, "inputTokens": 100, "outputTokens": 20}
    assert reporting(session, counts, "turn")["usage"]["input_tokens"] == 100
    reporting(session, {**counts, "thoughtTokens": 5}, "turn")
    reporting(session, counts, "last_request")
    reporting(session, counts)
    assert "usage" not in reporting(session, None)
    cost = {"sessionUpdate": "usage_update", "used": 1, "size": 9}
    cost["cost"] = {"amount": 0.25, "currency": "USD"}
    session.turn(f"updates: {json.dumps([cost])}")
    session.suspend()

    first = session.get("/usage?limit=4")
    rest = session.get(f"/usage?after_seq={first['next_after_seq']}")
    assert (len(first["turns"]), len(rest["turns"])) == (4, 2)
    assert rest["next_after_seq"] == rest["latest_seq"] == first["latest_seq"]
    assert first["totals"] == rest["totals"]
    assert first["totals"]["input_tokens"] == {"tokens": 200, "reported_turns": 2}
    assert first["totals"]["thought_tokens"] == {"tokens": 5, "reported_turns": 1}
    assert "cached_read_tokens" not in first["totals"]
    assert first["coverage"] == {
        "recorded_turns": 6,
        "full_turn_reports": 2,
        "last_request_reports": 1,
        "unspecified_reports": 2,
        "missing_reports": 1,
    }
    assert first["provider_session_cost"]["amount"] == 0.25
