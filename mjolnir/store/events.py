"""The one durable sequence of events."""

from collections.abc import Iterable
from sqlite3 import Connection

import orjson

from mjolnir.model.events import EventFilter, NewEvent, StoredEvent
from mjolnir.model.session import SessionRecord

_PAGE_EVENTS = 256


def append_events(
    db: Connection, session: SessionRecord, events: Iterable[NewEvent]
) -> list[StoredEvent]:
    stored = []
    for event in events:
        row = (session.id, event.at_ms, event.type, orjson.dumps(event.data).decode())
        seq = db.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", row).lastrowid or 0
        stored.append(_encoded(seq, *row, session.workspace_id))
    return stored


def frontier(db: Connection) -> int:
    """The last sequence number given out, even if its session has since been forgotten."""
    row = db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'events'").fetchone()
    return int(row[0]) if row else 0


def events_after(
    db: Connection, after: int, through: int, wanted: EventFilter
) -> tuple[list[StoredEvent], int]:
    """A page of events, and the position that it brings a reader to."""
    of_session = "AND session_id = :session" if wanted.session_id else ""
    rows = db.execute(
        f"""
        SELECT seq, session_id, recorded_at_ms, type, data, workspace_id
        FROM events CROSS JOIN sessions ON sessions.id = session_id
        WHERE seq > :after AND seq <= :through {of_session}
            AND (:workspace IS NULL OR workspace_id = :workspace)
        ORDER BY seq LIMIT {_PAGE_EVENTS}
        """,
        {
            "after": after,
            "through": through,
            "session": wanted.session_id,
            "workspace": wanted.workspace_id,
        },
    )
    events = [_encoded(*row) for row in rows]
    return events, events[-1].seq if len(events) == _PAGE_EVENTS else through


def _encoded(
    seq: int, session_id: str, at_ms: int, event_type: str, data: str, workspace_id: str
) -> StoredEvent:
    shown = {
        "seq": seq,
        "session_id": session_id,
        "recorded_at_ms": at_ms,
        "type": event_type,
        "data": orjson.Fragment(data),
    }
    return StoredEvent(seq, session_id, workspace_id, event_type, orjson.dumps(shown))
