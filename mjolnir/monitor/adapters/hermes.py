"""Hermes Agent: a row for each message, and running totals on the session's own."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mjolnir.monitor.adapters.base import AgentHome, Batch
from mjolnir.monitor.adapters.common import if_changed, todo_list, tokens
from mjolnir.monitor.adapters.database import BATCH_ROWS, DatabaseAdapter, rows
from mjolnir.monitor.adapters.fields import Fields, parse_json
from mjolnir.monitor.adapters.lines import overridden
from mjolnir.monitor.adapters.programs import command, program
from mjolnir.monitor.adapters.tail import BATCH_BYTES
from mjolnir.monitor.events import (
    AgentEvent,
    Described,
    Prompted,
    Said,
    ToolClosed,
    ToolOpened,
    TurnFinished,
    Used,
    Worked,
)

# A session that continues another after compression, or branches from it, is not its sub-agent.
_SESSIONS = """
    WITH listed AS MATERIALIZED (
        SELECT s.id, s.message_count AS size, s.started_at,
            CASE WHEN s.source = 'subagent'
                OR coalesce(earlier.end_reason, '') NOT IN ('compression', 'branched')
                THEN s.parent_session_id END AS parent,
            max(s.started_at, coalesce(s.ended_at, 0), coalesce(
                (SELECT max(timestamp) FROM messages WHERE session_id = s.id), 0)) AS modified
        FROM sessions s LEFT JOIN sessions earlier ON earlier.id = s.parent_session_id
        WHERE s.source IN ('cli', 'tui', 'subagent'))
    SELECT * FROM listed WHERE modified >= (SELECT max(modified) FROM listed) - ?
    ORDER BY started_at
"""
# Every column, since which ones there are depends on the version.
_MESSAGES = "SELECT * FROM messages WHERE session_id = ? AND id > ? ORDER BY id LIMIT ?"
_NOT_SESSIONS = {
    *("gateway", "dashboard", "serve", "proxy", "cron", "webhook", "mcp", "acp", "desktop"),
    *("setup", "config", "doctor", "status", "logs", "login", "auth", "update", "sessions"),
}
_LIST_PREFIX = "\0json:"


class HermesAdapter(DatabaseAdapter):
    name = "hermes"
    display_name = "Hermes Agent"
    read_permission = "store"
    database = "state.db"

    def roots(self, home: AgentHome) -> Sequence[str]:
        return [overridden(home, "HERMES_HOME", ".hermes")]

    def is_process(self, argv: Sequence[str]) -> bool:
        if program(argv) not in ("hermes", "hermes_cli.main"):
            return False
        words = command(argv)[1:]
        words = words[2:] if words[:1] and words[0] in ("-p", "--profile") else words
        return not words or words[0] not in _NOT_SESSIONS

    def sessions(self, connection: sqlite3.Connection, span: float) -> Iterable[Fields]:
        return rows(connection, _SESSIONS, span)

    def read_session(
        self, connection: sqlite3.Connection, session_id: str, memory: dict[str, Any]
    ) -> Batch:
        session = next(rows(connection, "SELECT * FROM sessions WHERE id = ?", session_id), None)
        if session is None:
            return Batch((), memory, is_gone=True)
        model = session.text("model") or None
        facts = Described(
            cwd=session.text("cwd") or None,
            git_branch=session.text("git_branch") or None,
            model=model,
            at=session.time("started_at"),
        )
        events = list(if_changed(memory, "facts", facts))
        messages, has_more = _next_messages(connection, session_id, memory)
        for message in sorted(messages, key=lambda row: row.time("timestamp") or 0):
            memory["at"] = message.time("timestamp")
            events += _message(message)
        if has_more:
            return Batch(events, memory, has_more)
        kinds = "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"
        if (used := tokens(session, *kinds)).total:
            at = memory.get("at") or facts.at
            events += if_changed(memory, "used", Used(session_id, used, model, at=at))
        if ended := session.time("ended_at"):
            events += if_changed(memory, "ended", TurnFinished(at=ended))
        return Batch(events, memory)


def _next_messages(
    connection: sqlite3.Connection, session_id: str, memory: dict[str, Any]
) -> tuple[list[Fields], bool]:
    """Followed by id, not by time: a rewritten history comes as new rows with their old times."""
    messages, size = [], 0
    found = rows(connection, _MESSAGES, session_id, memory.get("after", -1), BATCH_ROWS)
    for count, row in enumerate(found, 1):
        memory["after"] = row.get("id")
        size += len(row.text("content")) + len(row.text("tool_calls"))
        if row.get("active") != 0:
            messages.append(row)
        if count == BATCH_ROWS or size >= BATCH_BYTES:
            return messages, True
    return messages, False


def _message(row: Fields) -> Iterator[AgentEvent]:
    at, text = row.time("timestamp"), row.text("content")
    if text.startswith(_LIST_PREFIX):
        text = parse_json(text.removeprefix(_LIST_PREFIX)).prose()
    match row.text("role"):
        case "user" if row.text("display_kind") != "model_switch":
            yield Prompted(text, at=at)
        case "assistant":
            yield Said(text, at=at) if text else Worked(at=at)
            calls = parse_json(row.text("tool_calls") or "[]").each()
            for call in calls:
                name = call.text("function", "name") or call.text("name")
                yield ToolOpened(call.text("id") or call.text("call_id"), name, at=at)
                arguments = parse_json(call.text("function", "arguments") if name == "todo" else "")
                if not arguments.flag("merge"):
                    yield from todo_list(arguments, "todos", "content", at)
            if row.text("finish_reason") not in ("", "tool_calls"):
                yield TurnFinished(explicit=not calls, at=at)
        case "tool":
            # The call may hold only the items to merge. Its result holds them all.
            if row.text("tool_name") == "todo":
                yield from todo_list(parse_json(text), "todos", "content", at)
            yield ToolClosed(row.text("tool_call_id"), at=at)
