"""OpenCode: messages and their parts, as rows that change in place."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mjolnir.harnesses.model_names import served_by
from mjolnir.model.tokens import Tokens
from mjolnir.monitor.adapters.base import AgentHome, Batch
from mjolnir.monitor.adapters.common import data_directories, if_changed, question, todo_list
from mjolnir.monitor.adapters.database import BATCH_ROWS, DatabaseAdapter, rows
from mjolnir.monitor.adapters.fields import Fields, parse_json
from mjolnir.monitor.adapters.programs import program, subcommand
from mjolnir.monitor.adapters.tail import BATCH_BYTES
from mjolnir.monitor.events import (
    AgentEvent,
    Described,
    Errored,
    Interrupted,
    Prompted,
    Said,
    ToolClosed,
    ToolOpened,
    TurnFinished,
    Used,
    Worked,
)

# A session's own time is not touched by every part.
_SESSIONS = """
    SELECT id, parent_id AS parent,
        max(time_updated,
            coalesce((SELECT max(time_updated) FROM message WHERE session_id = s.id), 0),
            coalesce((SELECT max(time_updated) FROM part WHERE session_id = s.id), 0)) AS modified,
        (SELECT count(*) FROM part WHERE session_id = s.id) AS size
    FROM session s WHERE time_updated >= (SELECT max(time_updated) FROM session) - ? * 1000
    ORDER BY time_created
"""
_NEW_PARTS = """
    SELECT time_created, id FROM part
    WHERE session_id = ? AND (time_created, id) > (?, ?)
        AND typeof(time_created) IN ('integer', 'real') AND typeof(id) = 'text'
    ORDER BY time_created, id LIMIT ?
"""
_PART = """
    SELECT part.*, message.data AS message
    FROM part LEFT JOIN message ON message.id = part.message_id WHERE part.id = ?
"""
_SIBLINGS = "SELECT data FROM part WHERE message_id = ? AND data LIKE '%step-finish%'"
_LAST_MESSAGE = """
    SELECT * FROM message WHERE session_id = ? ORDER BY time_created DESC, id DESC LIMIT 1
"""
_REFUSALS = ("The user rejected permission to use this specific tool call.", "The user dismissed")
_MOST_UNFINISHED = 100


class OpenCodeAdapter(DatabaseAdapter):
    name = "opencode"
    display_name = "OpenCode"
    read_permission = "database"
    database = "opencode.db"
    reported_suffix = "-wal"

    def roots(self, home: AgentHome) -> Sequence[str]:
        return data_directories(home, "opencode")

    def is_process(self, argv: Sequence[str]) -> bool:
        tools = ("attach", "auth", "export", "import", "mcp", "models", "stats", "upgrade")
        return program(argv) == "opencode" and subcommand(argv) not in tools

    def sessions(self, connection: sqlite3.Connection, span: float) -> Iterable[Fields]:
        return rows(connection, _SESSIONS, span)

    def read_session(
        self, connection: sqlite3.Connection, session_id: str, memory: dict[str, Any]
    ) -> Batch:
        session = next(rows(connection, "SELECT * FROM session WHERE id = ?", session_id), None)
        if session is None:
            return Batch((), memory, is_gone=True)
        return _Reading(connection, session, memory).batch()


class _Reading:
    """Each part is read once, in order. One that is unfinished is read again until it is."""

    def __init__(
        self, connection: sqlite3.Connection, session: Fields, memory: dict[str, Any]
    ) -> None:
        self._connection = connection
        self._session = session
        self._memory = memory
        self._were_unfinished: list[str] = memory.get("unfinished", [])
        self._unfinished: list[str] = []
        self._bytes = 0

    def batch(self) -> Batch:
        session, memory = self._session, self._memory
        facts = Described(
            cwd=session.text("directory") or None,
            agent_version=session.text("version") or None,
            at=session.time("time_created"),
        )
        events = list(if_changed(memory, "facts", facts))
        for part_id in self._were_unfinished:
            events += self._part(part_id)
        self._bytes = 0
        after = memory.get("after", (-1, ""))
        keys = self._connection.execute(_NEW_PARTS, (session.get("id"), *after, BATCH_ROWS))
        has_more = False
        for count, key in enumerate(keys.fetchall(), 1):
            events += self._part(key[1])
            memory["after"] = list(key)
            if has_more := count == BATCH_ROWS or self._bytes >= BATCH_BYTES:
                break
        if not has_more:
            events += self._ending()
        memory["unfinished"] = self._unfinished[-_MOST_UNFINISHED:]
        return Batch(events, memory, has_more, is_gone=bool(session.get("time_archived")))

    def _part(self, part_id: str) -> Iterator[AgentEvent]:
        row = next(rows(self._connection, _PART, part_id), Fields())
        self._bytes += len(row.text("data"))
        part, message = parse_json(row.text("data")), parse_json(row.text("message"))
        at, is_new = row.time("time_created"), part_id not in self._were_unfinished
        chosen = message.at("model") or message
        model = served_by(chosen.text("providerID"), chosen.text("modelID")) or None
        if model and is_new:
            yield from if_changed(self._memory, "model", Described(model=model))
        match message.text("role"), part.text("type"):
            case "user", "text" if not part.flag("synthetic") and not part.flag("ignored"):
                self._were_unfinished, self._unfinished = [], []
                self._memory["was_refused"] = False
                yield Prompted(part.text("text"), at=at)
            case "assistant", "text" if part.get("time", "end") or self._is_over(row, message):
                if part.text("text"):
                    yield Said(part.text("text"), at=at)
            case "assistant", "text":
                self._unfinished.append(part_id)
                if is_new:
                    yield Worked(at=at)
            case "assistant", "step-start" | "reasoning":
                yield Worked(at=at)
            case _, "tool":
                yield from self._tool(row, part, is_new)
            case _, "step-finish":
                yield from self._usage(row, part, message, model)
                yield from self._finish(row, part.text("reason"))

    def _is_over(self, row: Fields, message: Fields) -> bool:
        return bool(message.get("time", "completed") or message.get("error")) or any(
            parse_json(sibling.text("data")).text("type") == "step-finish"
            for sibling in rows(self._connection, _SIBLINGS, row.text("message_id"))
        )

    def _tool(self, row: Fields, part: Fields, is_new: bool) -> Iterator[AgentEvent]:
        call, state = part.text("callID") or row.text("id"), part.at("state")
        asked = question(state.at("input"))
        # A call is listed before its arguments have arrived, so a question opens it anew.
        is_newly_asked = asked and self._memory.get("asked") != call
        if is_newly_asked:
            self._memory["asked"] = call
            yield ToolClosed(call)
        if is_new or is_newly_asked:
            yield ToolOpened(call, part.text("tool"), asked, at=row.time("time_created"))
        if state.text("status") not in ("completed", "error"):
            self._unfinished.append(row.text("id"))
            return
        at = row.time("time_updated")
        if part.text("tool") == "todowrite" and state.text("status") == "completed":
            yield from todo_list(state.at("input"), "todos", "content", at)
        if denied := state.text("error").startswith(_REFUSALS):
            self._memory["was_refused"] = True
        yield ToolClosed(call, denied, at=at)

    def _usage(
        self, row: Fields, part: Fields, message: Fields, model: str | None
    ) -> Iterator[AgentEvent]:
        at, counts = row.time("time_created"), part.at("tokens")
        cache = counts.count("cache", "read"), counts.count("cache", "write")
        used = Tokens(counts.count("input"), counts.count("output"), *cache)
        yield Described(context_tokens=counts.count("total") or used.total or None, at=at)
        # A fork copies messages that were paid for before it began, and gives them new ids.
        completed = message.time("time", "completed")
        if used.total and not (completed and completed < (self._session.time("time_created") or 0)):
            yield Used(row.text("id"), used, model, part.number("cost") or None, at=at)

    def _finish(self, row: Fields, reason: str) -> Iterator[AgentEvent]:
        at = row.time("time_created")
        self._memory["stepped"] = row.text("message_id")
        if self._memory.pop("was_refused", False):
            yield Interrupted(denial=True, at=at)
        elif reason == "interrupted":
            yield Interrupted(at=at)
        elif reason == "error":
            yield Errored("The model's response failed", phase="terminal", at=at)
            yield TurnFinished(at=at)
        elif reason in ("stop", "length", "content-filter"):
            yield TurnFinished(at=at)
        else:
            yield Worked(at=at)

    def _ending(self) -> Iterator[AgentEvent]:
        """A failure, an abort or a shell command ends a message, but adds no part to say so."""
        row = next(rows(self._connection, _LAST_MESSAGE, self._session.get("id")), Fields())
        message, at = parse_json(row.text("data")), row.time("time_updated")
        error = message.at("error")
        # A part that comes after the ending would reopen the turn, so the ending is then repeated.
        ending = [row.text("id"), self._memory.get("after"), len(self._unfinished), bool(error)]
        if self._memory.get("ending") == ending:
            return
        if error.text("name") == "MessageAbortedError":
            yield TurnFinished(at=at)
            yield Interrupted(at=at)
        elif error:
            text = error.text("data", "message") or error.text("message") or error.text("name")
            status = error.whole("data", "statusCode")
            yield Errored(
                text or error.text(), error.text("name") or None, "terminal", status, at=at
            )
            yield TurnFinished(at=at)
        elif message.get("time", "completed") and self._memory.get("stepped") != row.text("id"):
            yield TurnFinished(explicit=False, at=at)
        else:
            return
        self._memory["ending"] = ending
