"""The crowded fleet and the long conversation that the viewer and the dashboard are timed on."""

import json

from tests.support import spending
from tests.support.daemon import wait_until
from tests.support.watching import ClaudeTranscript

SESSIONS = 200
ITEMS = 10_000
LAST_WORDS = "the end"
FLOOD = "flood: 1000000 200"

_STEPS_PER_TURN = 500


def crowd(bench):
    """Watched ones, which cost no process each. A list draws both kinds alike."""
    spending.consent(bench.daemon, permission="transcripts")
    for number in range(SESSIONS):
        ClaudeTranscript(bench.daemon.home, bench.project).prompt(f"Task {number}").reply("Done.")
    wait_until(lambda: len(bench.daemon.call("GET", "/fleet")["sessions"]) == SESSIONS)


def conversation(bench, items=0):
    """Tool calls and messages alternate, so that no run of calls is folded away."""
    session = bench.session()
    for first in range(0, items // 2, _STEPS_PER_TURN):
        steps = (each for n in range(first, first + _STEPS_PER_TURN) for each in _step(n))
        session.turn(f"updates: {json.dumps(list(steps))}")
    session.turn(f"say: {LAST_WORDS}")
    return session


def _step(number):
    call = {"toolCallId": str(number), "title": f"pytest -k case_{number}", "status": "completed"}
    text = f"Case **{number}** passes, so `parse` keeps its offsets."
    return (
        {"sessionUpdate": "tool_call", "rawOutput": "1 passed in 0.1s", **call},
        {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}},
    )
