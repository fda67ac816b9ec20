"""The `PORT` of each session, which no other session with a checkout has."""

import zlib
from sqlite3 import Connection

from mjolnir.model.errors import Conflict

# Above the usual ports of servers, and below those that a system hands out by itself.
PORTS = range(20000, 30000)


def port_of(db: Connection, session_id: str) -> int | None:
    query = "SELECT port FROM session_ports WHERE session_id = ?"
    row = db.execute(query, (session_id,)).fetchone()
    return row[0] if row else None


def claim_port(db: Connection, session_id: str) -> int:
    """It may take the port of a session that is put away, which gets another when it is back."""
    if port := port_of(db, session_id):
        return port
    query = """
        SELECT port FROM session_ports JOIN sessions ON sessions.id = session_id
        WHERE environment_id IS NOT NULL
    """
    taken: set[int] = {row[0] for row in db.execute(query)}
    # Not the lowest, which another daemon that uses the same host would choose too.
    start = zlib.crc32(session_id.encode()) % len(PORTS)
    free: int | None = next(
        (port for port in (*PORTS[start:], *PORTS[:start]) if port not in taken), None
    )
    if free is None:
        raise Conflict(f"all {len(PORTS)} values of PORT are taken; suspend a session")
    db.execute("REPLACE INTO session_ports VALUES (?, ?)", (session_id, free))
    return free
