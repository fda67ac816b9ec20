"""Transcripts to watch, stand-ins for agents' processes, and a daemon's view of them."""

import json
import subprocess
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime

from tests.support.daemon import wait_until
from tests.support.websocket import WebSocketClient

STREAM = "/api/v1/sessions/stream"


class ClaudeTranscript:
    """Written as Claude Code writes one. Each reply uses 100 tokens and gives 20."""

    def __init__(self, home, cwd, parent=None, folder="project"):
        self.id = f"agent-{uuid.uuid4().hex[:12]}" if parent else str(uuid.uuid4())
        self.cwd = str(cwd)
        below = parent.path.with_suffix("") / "subagents" if parent else None
        self.path = (below or home / ".claude/projects" / folder) / f"{self.id}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.clock = None

    def line(self, kind, **message):
        at = datetime.fromtimestamp(self.clock(), UTC) if self.clock else datetime.now(UTC)
        record = {"type": kind, "cwd": self.cwd, "timestamp": at.isoformat(), "message": message}
        return json.dumps({**record, "requestId": uuid.uuid4().hex}) + "\n"

    def prompt_line(self, text="Fix the build"):
        return self.line("user", role="user", content=text)

    def reply_line(self, text="Done.", tool=None, cache_writes=0):
        block = {"type": "tool_use", "id": "call", "name": tool, "input": {}}
        usage = {"input_tokens": 100, "output_tokens": 20}
        return self.line(
            "assistant",
            id=uuid.uuid4().hex,
            model="claude-sonnet-4-5",
            content=[block if tool else {"type": "text", "text": text}],
            stop_reason="tool_use" if tool else "end_turn",
            usage={**usage, "cache_creation_input_tokens": cache_writes},
        )

    def append(self, text):
        with self.path.open("a") as file:
            file.write(text)
        return self

    def prompt(self, *arguments):
        return self.append(self.prompt_line(*arguments))

    def reply(self, *arguments, **options):
        return self.append(self.reply_line(*arguments, **options))


@contextmanager
def stand_in(name, cwd, env):
    """A process that goes by an agent's name, and does nothing."""
    with subprocess.Popen(
        [name], executable="/bin/cat", cwd=cwd, env=env, stdin=subprocess.PIPE
    ) as process:
        yield process


def answer(daemon, grant, *permissions):
    """Each permission is as `agent/key`."""
    pairs = (each.split("/") for each in permissions)
    answers = [{"agent": agent, "permission": key, "grant": grant} for agent, key in pairs]
    response = daemon.monitor("POST", "/api/v1/permissions/answer", {"answers": answers})
    assert response.status == 200, response.body


def shown(daemon):
    """The top-level sessions on the monitor's port, by id."""
    groups = daemon.monitor("GET", "/api/v1/sessions").json["groups"]
    return {agent["session_id"]: agent for group in groups for agent in group["agents"]}


def until_shown(daemon, session_id, **fields):
    def find():
        session = shown(daemon).get(session_id)
        return session if session and fields.items() <= session.items() else None

    return wait_until(find, f"{session_id} to show with {fields}")


def until_gone(daemon, session_id):
    wait_until(lambda: session_id not in shown(daemon), f"{session_id} to go")


def stream(daemon, **options):
    return WebSocketClient(daemon.monitor_url + STREAM, **options)


def says(session_id, state):
    """For `WebSocketClient.until`."""
    wanted = {"session_id": session_id, "state": state}
    return lambda message: wanted.items() <= message.get("session", {}).items()
