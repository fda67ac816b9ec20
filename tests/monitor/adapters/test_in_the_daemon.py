"""Each agent's records, found by a real daemon through file events and a process."""

import re
import sqlite3
import time
from contextlib import closing

import pytest
from zstandard import compress

from tests.support.agent_homes import append
from tests.support.daemon import Daemon
from tests.support.following import as_lines
from tests.support.transcripts import ANSWER, HERMES, TURNS
from tests.support.watching import answer, stand_in, until_gone, until_shown


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    daemon = Daemon(tmp_path_factory.mktemp("agents"))
    for _, path, _ in TURNS.values():
        (daemon.home / path).parent.mkdir(parents=True, exist_ok=True)
    (daemon.home / ".hermes").mkdir()
    with daemon:
        answer(daemon, True, "aider/history", "hermes/store", *(f"{a}/transcripts" for a in TURNS))
        yield daemon


@pytest.mark.parametrize("agent", TURNS)
def test_a_turn_shows_as_working_and_then_as_ready(agent, daemon):
    session_id, path, records = TURNS[agent]
    encode = bytes
    if agent == "dsh":
        path, encode = f"{path}.zstd", compress
    # Several of the sessions have the same id, and this daemon has them all.
    renamed = f"session-{agent}"
    path = re.sub(rf"/{session_id}(?=[/.])", f"/{renamed}", path)
    append(daemon.home / path, encode(as_lines(*records[:3])))
    until_shown(daemon, renamed, state="working", adapter=agent)
    append(daemon.home / path, encode(as_lines(*records[3:])))
    assert until_shown(daemon, renamed, state="ready")["metrics"]["last_assistant_text"] == ANSWER


def test_a_database_is_followed_while_another_process_writes_it(daemon):
    with closing(sqlite3.connect(daemon.home / ".hermes/state.db", isolation_level=None)) as db:
        db.executescript(f"PRAGMA journal_mode=WAL; {HERMES}")
        columns = "session_id, role, finish_reason, timestamp"
        say = f"INSERT INTO messages ({columns}) VALUES ('s', ?, ?, ?)"
        db.execute(say, ("user", None, time.time()))
        until_shown(daemon, "s", state="working", adapter="hermes")
        db.execute(say, ("assistant", "stop", time.time()))
        until_shown(daemon, "s", state="ready")


def test_aider_is_read_beside_its_process_and_goes_with_it(daemon, tmp_path):
    history = "# aider chat started at noon\n#### Hello  \nWhich file?\n> Tokens: 5 sent  \n"
    (tmp_path / ".aider.chat.history.md").write_text(history)
    with stand_in("aider", tmp_path, daemon.env) as process:
        session = until_shown(daemon, f"proc-{process.pid}", state="waiting")
    assert session["metrics"]["cum_input_tokens"] == 5
    until_gone(daemon, session["session_id"])
