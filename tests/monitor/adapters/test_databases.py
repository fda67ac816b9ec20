"""OpenCode and Hermes, and how their databases are read."""

import json
import sqlite3
from contextlib import closing
from itertools import count

import pytest

from mjolnir.monitor.adapters import ADAPTERS
from mjolnir.monitor.adapters.database import BATCH_ROWS, read_database
from tests.support.agent_homes import Session, transcripts
from tests.support.transcripts import HERMES, chat_call

START = 1_772_359_200_000
TOKENS = {"input": 60, "output": 20, "cache": {"read": 40, "write": 5}}
OPENCODE = f"""
    CREATE TABLE session (id PRIMARY KEY, parent_id, directory, time_created, time_updated,
        time_archived);
    CREATE TABLE message (id PRIMARY KEY, session_id, time_created, time_updated, data);
    CREATE TABLE part (id PRIMARY KEY, message_id, session_id, time_created, time_updated, data);
    INSERT INTO session VALUES ('s', NULL, '/work', {START}, {START}, NULL);
"""


class Agent(Session):
    """It also writes the database."""

    def __init__(self, agent, home, path, schema):
        super().__init__(agent, home, "s", path)
        self.path.parent.mkdir(parents=True)
        self.db = sqlite3.connect(self.path, isolation_level=None)
        self.db.executescript(f"PRAGMA synchronous=OFF; PRAGMA journal_mode=WAL; {schema}")
        self._ticks = count(START + 1)

    def put(self, table, **row):
        """Inserts the row, or changes the one that has its id. Returns the state."""
        names, marks = ", ".join(row), ", ".join("?" * len(row))
        changes = ", ".join(f"{name} = excluded.{name}" for name in row if name != "time_created")
        sql = f"INSERT INTO {table} ({names}) VALUES ({marks}) ON CONFLICT DO UPDATE SET {changes}"
        self.db.execute(sql, list(row.values()))
        return self.read()

    def message(self, id, **data):
        return self._timed("message", data, id=id)

    def part(self, id, message, **data):
        return self._timed("part", data, id=id, message_id=message)

    def _timed(self, table, data, **row):
        now = next(self._ticks)
        row |= {"session_id": "s", "time_created": now, "time_updated": now}
        return self.put(table, data=json.dumps(data), **row)

    def say(self, role, **row):
        return self.put("messages", session_id="s", role=role, timestamp=1001, **row)


@pytest.fixture
def opencode(tmp_path):
    agent = Agent("opencode", tmp_path / "a ?#%", ".local/share/opencode/opencode.db", OPENCODE)
    agent.message("u", role="user", model={"modelID": "alpha"})
    assert agent.part("p0", "u", type="text", text="Tidy") == "working"
    agent.message("a", role="assistant", modelID="alpha")
    with closing(agent.db):
        yield agent


@pytest.fixture
def hermes(tmp_path):
    agent = Agent("hermes", tmp_path, ".hermes/state.db", HERMES)
    with closing(agent.db):
        yield agent


def test_opencode_follows_rows_that_change_in_place_and_counts_every_step(opencode):
    asking = {"status": "running", "input": {"questions": [{"question": "Which?"}]}}
    tool = {"type": "tool", "callID": "c", "tool": "question"}
    assert opencode.part("p1", "a", **tool, state={"status": "pending", "input": {}}) == "waiting"
    assert opencode.part("p1", "a", **tool, state=asking) == "waiting"
    assert opencode["last_assistant_text"] == "Which?"
    assert opencode.part("p1", "a", **tool, state={"status": "completed"}) == "working"
    step = {"type": "step-finish", "tokens": TOKENS, "cost": 0.25}
    assert opencode.part("p2", "a", **step, reason="tool-calls") == "working"
    opencode.message("b", role="assistant", modelID="alpha")
    opencode.part("p3", "b", type="text", text="Shall")
    opencode.part("p3", "b", type="text", text="Shall I go on?")
    assert opencode.part("p4", "b", **step, reason="stop") == "waiting"
    assert (opencode.tokens, opencode["estimated_cost_usd"]) == ((120, 40, 80, 10), 0.5)
    assert (opencode.reading.cwd, opencode["total_tokens"]) == ("/work", 125)
    assert opencode.transcript().path == f"{opencode.path}-wal?session=s"
    afresh = Session("opencode", opencode.home, "s")
    assert (afresh.read(), afresh.responses) == ("waiting", opencode.responses)


def test_opencode_tells_a_failure_once(opencode):
    error = {"name": "APIError", "data": {"message": "No key", "statusCode": 401}}
    assert opencode.message("a", role="assistant", error=error) == "error"
    assert opencode["session_error"]["http_status"] == 401
    told = len(opencode.events)
    assert (opencode.read(), len(opencode.events)) == ("error", told)


def test_opencode_stops_when_it_is_aborted_with_a_tool_running(opencode):
    opencode.part("p1", "a", type="tool", callID="c", tool="bash", state={"status": "running"})
    assert opencode.message("a", role="assistant", error={"name": "MessageAbortedError"}) == "ready"
    assert opencode["last_was_user_interrupt"]


def test_opencode_stops_when_a_tool_is_refused(opencode):
    error = "The user rejected permission to use this specific tool call."
    opencode.part("p1", "a", type="tool", callID="c", state={"status": "error", "error": error})
    assert opencode.part("p2", "a", type="step-finish", reason="tool-calls") == "ready"
    assert opencode["last_was_tool_denial"]


def test_an_opencode_fork_does_not_pay_for_what_it_copied(opencode):
    opencode.message("a", role="assistant", time={"completed": START - 1})
    assert opencode.part("p1", "a", type="step-finish", reason="stop", tokens=TOKENS) == "ready"
    assert not opencode.responses


def test_opencode_links_children_and_an_archived_session_is_gone(opencode):
    opencode.put("session", id="kid", parent_id="s", time_updated=START)
    assert transcripts("opencode", opencode.home)["kid"].parent_id == "s"
    opencode.put("session", id="s", time_archived=START)
    assert opencode.is_gone


def test_opencode_reads_in_batches_past_rows_of_any_type(opencode):
    junk = [b"\xff", None, 7, "{", "[]", '{"type": "tool", "state": 3, "callID": []}']
    rows = [(f"x{n}", START + 9 if n % 50 else "x", junk[n % 5]) for n in range(2 * BATCH_ROWS)]
    opencode.db.executemany("INSERT INTO part VALUES (?, 'a', 's', ?, NULL, ?)", rows)
    finish = json.dumps({"type": "step-finish", "reason": "stop"})
    row = {"id": "z", "message_id": "a", "session_id": "s", "time_created": START + 10}
    opencode.batches = 0
    assert (opencode.put("part", **row, data=finish), opencode.batches) == ("ready", 2)


def test_hermes_follows_a_turn_and_its_running_totals(hermes):
    assert hermes.say("user", content='\0json:[{"type": "text", "text": "Tidy"}]') == "working"
    calls = json.dumps([chat_call("c", "todo", merge=True, todos=[])])
    assert hermes.say("assistant", tool_calls=calls, finish_reason="tool_calls") == "working"
    assert hermes["last_open_tool_names"] == ["todo"]
    hermes.put("sessions", id="s", input_tokens=60, output_tokens=20)
    todos = json.dumps({"todos": [{"content": "a", "status": "completed"}]})
    hermes.say("tool", tool_call_id="c", tool_name="todo", content=todos)
    assert hermes.say("assistant", content="Done.", finish_reason="stop") == "ready"
    hermes.put("sessions", id="s", input_tokens=90, cache_read_tokens=40, cache_write_tokens="x")
    assert hermes.say("user", display_kind="model_switch") == "ready"
    assert hermes.say("user", active=0) == "ready"
    assert (hermes.tokens, hermes.responses) == ((90, 20, 40, 0), {"s"})
    assert (hermes["task_summary"], hermes.tasks) == ("Tidy", [("a", "completed")])


def test_hermes_lists_terminal_sessions_and_links_only_sub_agents(hermes):
    hermes.put("sessions", id="s", end_reason="compression")
    for name, source in [("kid", "subagent"), ("sequel", "cli"), ("chat", "telegram")]:
        hermes.put("sessions", id=name, source=source, parent_session_id="s", started_at=1000)
    links = {name: each.parent_id for name, each in transcripts("hermes", hermes.home).items()}
    assert links == {"s": None, "kid": "s", "sequel": None}


def test_a_database_at_rest_is_read_without_a_trace(hermes):
    hermes.db.execute("INSERT INTO messages (session_id, role) VALUES ('s', 'user')")
    hermes.db.close()
    before = hermes.path.read_bytes(), hermes.path.parent.stat().st_mtime_ns
    assert hermes.read() == "working"
    assert (hermes.path.read_bytes(), hermes.path.parent.stat().st_mtime_ns) == before
    assert list(hermes.path.parent.iterdir()) == [hermes.path]


def test_no_lock_is_kept_on_a_database_in_use(hermes):
    hermes.say("user")
    assert hermes.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone() == (0, 0, 0)


def test_a_locked_database_is_read_once_it_is_free(hermes):
    transcript = hermes.transcript()
    hermes.db.executescript("""
        PRAGMA journal_mode=DELETE; BEGIN EXCLUSIVE;
        INSERT INTO messages (session_id, role) VALUES ('s', 'user');
    """)
    batch = ADAPTERS["hermes"].read(transcript, {"after": 0})
    assert (batch.events, batch.cursor, batch.is_gone) == ((), {"after": 0}, False)
    hermes.db.execute("COMMIT")
    assert hermes.read() == "working"


@pytest.mark.parametrize("content", [b"", b"not a database" * 100])
def test_a_file_that_is_not_the_expected_database_has_no_sessions(content, tmp_path):
    (tmp_path / ".hermes").mkdir()
    (tmp_path / ".hermes/state.db").write_bytes(content)
    assert transcripts("hermes", tmp_path) == {}
    assert read_database(str(tmp_path / "absent"), lambda connection: 1) is None
