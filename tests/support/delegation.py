"""Scripted parents and their children."""

import json

from tests.support.daemon import wait_until
from tests.support.sessions import RemoteSession, scripted_profile, start_session

CONFIG = (
    scripted_profile("scripted", "mode-option=default+read-only")
    + """
[subagents]
max_concurrent = 2
straightforward = { model = "small" }
"""
)


def start_parent(daemon, project, **fields):
    return start_session(daemon, project, **{"subagents": {"mode": "mjolnir"}, **fields})


def call(tool, **arguments):
    return f"call: {tool} {json.dumps(arguments)}"


def steps(*prompts):
    return f"steps: {json.dumps(prompts)}"


def spawn(parent, instructions, name="task", **fields):
    reply = parent.post("/subagents", task_name=name, instructions=instructions, **fields)
    return RemoteSession(parent.daemon, reply["session"]["id"])


def children(parent):
    listed = parent.get("/subagents")["subagents"]
    return [RemoteSession(parent.daemon, each["session"]["id"]) for each in listed]


def hears(parent, text):
    """The messages that hold this text, once there is one and the parent has settled."""

    def heard():
        return [each for each in parent.texts("user", "system") if text in each and each[0] == "["]

    wait_until(heard, repr(text), timeout=120)
    parent.wait()
    return heard()
