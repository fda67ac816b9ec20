"""Each turn's point before it, and the files after it."""

from collections.abc import Iterable
from sqlite3 import Connection, Row

import orjson

from mjolnir.model import codec
from mjolnir.model.history import Point, TurnRecord
from mjolnir.model.turns import Turn
from mjolnir.protocol.records import FilesRecorded

_PROMPT_CHARACTERS = 500
_RECORDS = f"""
    SELECT turn, before, after, changed,
        substr(json_extract(command, '$.text'), 1, {_PROMPT_CHARACTERS}) AS prompt
    FROM turns
    JOIN commands ON commands.session_id = turns.session_id AND ordinal = accepted_ordinal
    LEFT JOIN turn_history AS history ON history.session_id = turns.session_id
        AND position = json_extract(turn, '$.turn_start_position')
    WHERE turns.session_id = ?
"""


def store_history(
    db: Connection, session_id: str, points: Iterable[Point], recorded: Iterable[FilesRecorded]
) -> None:
    """A turn counts as having changed nothing, until a record says otherwise."""
    for point in points:
        unchanged = point.files and {"paths": [], "count": 0}
        db.execute(
            "INSERT INTO turn_history VALUES (?, ?, ?, ?, ?)",
            (session_id, point.position, codec.dumps(point), _json(point.files), _json(unchanged)),
        )
    for record in recorded:
        db.execute(
            "UPDATE turn_history SET after = ?, changed = ? WHERE session_id = ? AND position = ?",
            (_json(record["files"]), _json(record.get("changed")), session_id, record["turn"]),
        )


def turn_record(db: Connection, session_id: str, turn_id: int) -> TurnRecord | None:
    row = db.execute(f"{_RECORDS} AND accepted_ordinal = ?", (session_id, turn_id)).fetchone()
    return _record(row) if row else None


def turn_records(db: Connection, session_id: str, after: int, limit: int) -> list[TurnRecord]:
    """Of the turns that reached the agent and ended after that record. A limit of -1 is none."""
    query = f"{_RECORDS} AND is_metered AND completed_ordinal > ? ORDER BY completed_ordinal"
    return [_record(row) for row in db.execute(f"{query} LIMIT ?", (session_id, after, limit))]


def _record(row: Row) -> TurnRecord:
    return TurnRecord(
        codec.loads(row["turn"], Turn),
        row["prompt"] or "",
        codec.loads(row["before"], Point) if row["before"] else None,
        orjson.loads(row["after"] or "null"),
        orjson.loads(row["changed"] or "null"),
    )


def _json(value: object) -> str:
    return orjson.dumps(value).decode()
