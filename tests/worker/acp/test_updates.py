import json


def send(link, *updates):
    return link.turn(f"updates: {json.dumps(updates)}")


def chunk(text, kind="agent_message_chunk", **fields):
    return {"sessionUpdate": kind, "content": {"type": "text", "text": text}, **fields}


def bodies(link, kind):
    skipped = ("n", "at", "type")
    return [{k: v for k, v in each.items() if k not in skipped} for each in link.found(kind)]


def test_each_kind_of_update_becomes_its_record(link):
    entry = {"content": "step", "priority": "high", "status": "pending"}
    cost = {"amount": 0.5, "currency": "USD"}
    send(
        link,
        chunk("hmm", "agent_thought_chunk"),
        chunk("one", messageId="1"),
        chunk("two", messageId="2"),
        chunk("echo", "user_message_chunk"),
        {"sessionUpdate": "agent_message_chunk", "content": {"type": "image", "data": "AAAA"}},
        {"sessionUpdate": "tool_call", "toolCallId": "t", "title": "ls", "rawInput": {"a": 1}},
        {"sessionUpdate": "plan", "entries": [entry]},
        {"sessionUpdate": "usage_update", "used": 1, "size": 2, "cost": cost},
        {"sessionUpdate": "notice", "title": "Mind", "description": "the gap"},
        {"sessionUpdate": "invented_later"},
    )
    assert bodies(link, "text") == [
        {"role": "thought", "text": "hmm"},
        {"role": "agent", "text": "one", "message_id": "1"},
        {"role": "agent", "text": "two", "message_id": "2"},
        {"role": "agent", "text": "[image]"},
    ]
    fields = {"title": "ls", "rawInput": {"a": 1}}
    assert bodies(link, "tool") == [{"tool_call_id": "t", "fields": fields}]
    assert bodies(link, "plan") == [{"entries": [entry]}]
    assert bodies(link, "context") == [{"used": 1, "size": 2, "cost": cost}]
    assert bodies(link, "notice") == [{"text": "Mind: the gap"}]


def test_a_surrogate_pair_is_joined_across_chunks_and_records(link):
    between = {"sessionUpdate": "usage_update", "used": 1, "size": 2}
    assert send(link, chunk("a\ud83d"), between, chunk("\ude42b"))["text"] == "a🙂b"


def test_wrong_types_are_dropped_or_put_right(worker, link):
    odd = [None, 7, True, "text", [], [1], {}, {"text": 1}, [{"content": 1, "id": []}]]
    names = ["content", "entries", "title", "status", "messageId", "used", "cost", "configOptions"]
    kinds = ["agent_message_chunk", "tool_call", "plan", "usage_update", "config_option_update"]
    updates = [
        {"sessionUpdate": kind, "toolCallId": 7, "size": 1, **dict.fromkeys(names, value)}
        for kind in [*kinds, "notice", "session_info_update", "current_mode_update", []]
        for value in odd
    ]
    assert send(link, *updates, *odd)["outcome"]["kind"] == "completed"
    for tool in link.found("tool"):
        assert tool["tool_call_id"] == "7"
        assert isinstance(tool["fields"].get("title", ""), str)
        assert all(isinstance(item, dict) for item in tool["fields"].get("content", []))
    assert {entry["content"] for plan in link.found("plan") for entry in plan["entries"]} == {""}
    assert not (worker.directory / "agent.log").exists()


def test_values_that_json_libraries_reject_never_reach_a_frame(link):
    deep = "[" * 5000 + "]" * 5000
    values = f'[NaN, -Infinity, 1e999, {"9" * 5000}, {2**70}, {{"\\ud83d": 1}}, {deep}]'
    update = f'{{"sessionUpdate": "tool_call", "toolCallId": "t", "rawInput": {values}}}'
    ended = link.turn(f'raw: {{"method": "session/update", "params": {{"update": {update}}}}}')
    assert ended["outcome"]["kind"] == "completed"
    received = link.wait_for("tool")["fields"]["rawInput"]
    assert received[:6] == [None, None, None, None, float(2**70), {"\ufffd": 1}]


def test_changed_options_are_published_under_our_keys(link):
    group = {"group": "g", "options": [{"value": "max", "name": "Max", "description": "Slow"}]}
    option = {"id": "reasoning", "category": "thought_level", "currentValue": "max"}
    send(
        link,
        {
            "sessionUpdate": "config_option_update",
            "configOptions": [{**option, "options": [group]}],
        },
    )
    assert link.found("options")[-1]["options"] == [
        {"key": "effort", "label": "effort", "current": "max", "choices": group["options"]}
    ]


def test_output_sent_on_the_side_becomes_the_tool_calls_content(link):
    call = {"sessionUpdate": "tool_call_update", "toolCallId": "t"}
    pieces = [
        {**call, "_meta": {"terminal_output_delta": {"data": data}}} for data in ("a", 1, "b")
    ]
    send(link, *pieces, {**call, "status": "completed"})
    (block,) = link.found("tool")[-1]["fields"]["content"]
    assert block["content"]["text"] == "ab"


def test_usage_that_arrives_by_notification_reaches_the_turn(worker):
    usage = {"inputTokens": 100, "outputTokens": 20}
    update = {"sessionUpdate": "turn_completed", "prompt_id": "p", "usage": usage, "elapsed_ms": 7}
    notification = {"method": "_x.ai/session/update", "params": {"update": update}}
    result = {"stopReason": "end_turn", "_meta": {"promptId": "p"}}
    members = json.dumps({"after": notification, "result": result})
    ended = worker.run(harness="grok").turn(f"reply: {members}")
    assert ended["usage"]["provider_details"] == {"elapsed_ms": 7}
