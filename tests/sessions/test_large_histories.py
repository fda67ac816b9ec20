"""What grows large costs no more than it must."""

import json
from pathlib import Path


def test_output_that_is_sent_again_as_it_grows_is_stored_once(session):
    lines = [f"{number:0199}\n" for number in range(80)]
    updates = [
        {"sessionUpdate": "tool_call_update", "toolCallId": "t", "rawOutput": "".join(lines[:end])}
        for end in range(1, 81)
    ]
    begun = {"sessionUpdate": "tool_call", "toolCallId": "t", "title": "make"}
    session.answer(f"steps: {json.dumps([f'updates: {json.dumps([begun, *updates])}', 'say: ok'])}")
    [item] = session.get("/transcript?role=tool")["items"]
    assert item["text"] == "make [pending]\n" + "".join(lines)
    [journal] = Path(session.daemon.locations.data_dir).glob(f"**/{session.id}/journal")
    records = [line for line in journal.read_text().splitlines() if '"type":"tool"' in line]
    assert sum(map(len, records)) < 2 * len(item["text"])
