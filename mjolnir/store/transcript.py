"""Transcript items: adding a part, and reading pages whose cost does not depend on history."""

import heapq
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import takewhile
from sqlite3 import Connection, Row
from typing import IO, get_args

import orjson
from attrs import evolve

from mjolnir.model import codec
from mjolnir.model.attachments import Attached, Attachment
from mjolnir.model.transcript import (
    STREAMED_ROLES,
    HistoryPage,
    Item,
    Role,
    TranscriptPage,
    TranscriptPart,
    flatten,
    with_output_once,
)
from mjolnir.model.turns import Turn
from mjolnir.model.wiki import clipped
from mjolnir.protocol import Json
from mjolnir.protocol.repeated_output import Repeat, with_repeats
from mjolnir.store.attachments import copy_attachments

ALL_ROLES: tuple[Role, ...] = get_args(Role)

# A page ends early once it holds this much. Read forwards, one item may be larger.
_PAGE_CHARACTERS = 8 * 2**20
_STREAM_CHARACTERS = 2**18
_HISTORY_ITEMS = 128
_PARTS_AFTER = "SELECT * FROM parts WHERE item_id = ? AND ordinal > ? ORDER BY ordinal"


def add_part(db: Connection, session_id: str, part: TranscriptPart) -> None:
    [(item_id,)] = db.execute(
        """
        INSERT INTO items VALUES (NULL, ?1, ?2, ?3, ?4, ?4, ?5, ?6, ?6)
        ON CONFLICT (session_id, stable_id)
        DO UPDATE SET seq = ?4, streaming = ?5, last_changed_at_ms = ?6
        RETURNING id
        """,
        (session_id, part.stable_id, part.role, part.ordinal, part.streaming, part.at_ms),
    )
    if part.role == "tool" and part.fields:
        part = evolve(part, fields=_replacing_last(db, item_id, part.fields, part.repeats or []))
    if part.text or part.fields or part.attachments:
        fields = orjson.dumps(part.fields).decode() if part.fields else None
        attachments = part.attachments and codec.dumps(part.attachments)
        row = item_id, part.ordinal, part.text, fields, attachments
        db.execute("INSERT INTO parts VALUES (?, ?, ?, ?, ?)", row)


def _replacing_last(db: Connection, item_id: int, fields: Json, repeats: list[Repeat]) -> Json:
    """A tool's update in full. What it sets again is dropped from the update before it."""
    query = "SELECT * FROM parts WHERE item_id = ? ORDER BY ordinal DESC LIMIT 1"
    if (row := db.execute(query, (item_id,)).fetchone()) is None:
        return fields
    last, where = orjson.loads(row["fields"] or "{}"), (item_id, row["ordinal"])
    kept = {name: value for name, value in last.items() if name not in fields}
    if not (kept or row["text"] or row["attachments"]):
        db.execute("DELETE FROM parts WHERE item_id = ? AND ordinal = ?", where)
    elif kept.keys() != last.keys():
        change = "UPDATE parts SET fields = ? WHERE item_id = ? AND ordinal = ?"
        db.execute(change, (orjson.dumps(kept).decode(), *where))
    return with_repeats(fields, last, repeats)


def transcript_page(
    db: Connection, session_id: str, after: int, limit: int, roles: Sequence[Role]
) -> TranscriptPage:
    latest = _latest_seq(db, session_id)
    with closing(_changed_after(db, session_id, after, roles)) as rows:
        items, is_full = _take(db, rows, limit)
    return TranscriptPage(items, latest, items[-1].seq if is_full else max(after, latest))


def finished_page(db: Connection, session_id: str, after: int, limit: int) -> TranscriptPage:
    """Closed agent messages, with a cursor that stops short of the one that is still open."""
    latest = _latest_seq(db, session_id)
    # Only one message is open at a time, and it is the last to have changed.
    newest = db.execute(
        "SELECT seq, streaming FROM items WHERE session_id = ? AND role = 'agent' "
        "ORDER BY seq DESC, id DESC LIMIT 1",
        (session_id,),
    ).fetchone()
    through = newest["seq"] - 1 if newest and newest["streaming"] else latest
    with closing(_changed_after(db, session_id, after, ["agent"])) as rows:
        items, is_full = _take(db, takewhile(lambda row: row["seq"] <= through, rows), limit)
    return TranscriptPage(items, latest, items[-1].seq if is_full else max(after, through))


def history_page(db: Connection, session_id: str, before: tuple[int, str] | None) -> HistoryPage:
    items: list[Item] = []
    room = _PAGE_CHARACTERS
    for item in newest_first(db, session_id, before):
        item = with_output_once(item)
        item = evolve(item, text=clipped(item.text, _PAGE_CHARACTERS))
        room -= _size(item)
        if len(items) == _HISTORY_ITEMS or (items and room < 0):
            return HistoryPage(tuple(reversed(items)), has_earlier=True)
        items.append(item)
    return HistoryPage(tuple(reversed(items)), has_earlier=False)


def appended_since(db: Connection, session_id: str, after: int) -> tuple[list[Item], int]:
    """What changed after a cursor, and the next cursor. A message gives only its new text.

    Only one message grows at a time, so a cursor inside it stays in order with other items.
    """
    items: list[Item] = []
    room = _STREAM_CHARACTERS
    for row in _changed_after(db, session_id, after, ALL_ROLES):
        if room <= 0 and row["seq"] > items[-1].seq:
            break
        if row["role"] not in STREAMED_ROLES:
            items.append(with_output_once(_item(db, row)))
        else:
            parts, stopped_at = _parts_after(db, row["id"], after)
            items.append(_assembled(row, parts, stopped_at))
            if stopped_at is not None:
                break
        room -= _size(items[-1]) + 256
    return items, items[-1].seq if items else after


def turn_summary(db: Connection, session_id: str, turn: Turn) -> tuple[str | None, int]:
    """The agent's last message in a turn, and how many tools it called."""
    last_message, tool_calls = db.execute(
        """
        SELECT max(id) FILTER (WHERE role = 'agent'), count(*) FILTER (WHERE role = 'tool')
        FROM items INDEXED BY items_by_position
        WHERE session_id = ? AND position BETWEEN ? AND ?
        """,
        (session_id, turn.turn_start_position, turn.completed_ordinal),
    ).fetchone()
    return None if last_message is None else _text(_parts(db, last_message)), tool_calls


def newest_first(
    db: Connection, session_id: str, before: tuple[int, str] | None = None
) -> Iterator[Item]:
    """By position, which a later change to an item does not move."""
    query = f"""
        SELECT * FROM items INDEXED BY items_by_position
        WHERE session_id = ? AND (position, stable_id) < (?, ?)
        ORDER BY position DESC, stable_id DESC LIMIT {_HISTORY_ITEMS + 1}
    """
    before = before or (2**63 - 1, "")
    while rows := db.execute(query, (session_id, *before)).fetchall():
        yield from (_item(db, row) for row in rows)
        before = (rows[-1]["position"], rows[-1]["stable_id"])


def prompts_after(db: Connection, session_id: str, position: int) -> Iterator[Item]:
    query = "SELECT * FROM items WHERE session_id = ? AND role = 'user' AND seq > ? ORDER BY seq"
    while row := db.execute(f"{query} LIMIT 1", (session_id, position)).fetchone():
        yield _item(db, row)
        position = row["seq"]


def write_transcript(db: Connection, session_id: str, file: IO[bytes]) -> None:
    """Every item in order, as a line of JSON each."""
    query = "SELECT * FROM items WHERE session_id = ? ORDER BY position, stable_id"
    for row in db.execute(query, (session_id,)):
        file.write(codec.dumps(_item(db, row)).encode() + b"\n")


def copy_transcript(db: Connection, source_id: str, copy_id: str, through: int) -> None:
    db.execute(
        """
        INSERT INTO items
        SELECT NULL, ?2, stable_id, role, position, min(seq, ?3), 0, created_at_ms,
            last_changed_at_ms
        FROM items WHERE session_id = ?1 AND position <= ?3 ORDER BY id
        """,
        (source_id, copy_id, through),
    )
    db.execute(
        """
        INSERT INTO parts
        SELECT copy.id, ordinal, text, fields, attachments
        FROM items AS copy
        JOIN items AS source ON source.session_id = ?1 AND source.stable_id = copy.stable_id
        JOIN parts ON item_id = source.id AND (ordinal <= ?3 OR source.role = 'tool')
        WHERE copy.session_id = ?2
        """,
        (source_id, copy_id, through),
    )
    copy_attachments(db, source_id, copy_id)


def _latest_seq(db: Connection, session_id: str) -> int:
    query = "SELECT max(seq) FROM items WHERE session_id = ? AND role = ?"
    return max(db.execute(query, (session_id, role)).fetchone()[0] or 0 for role in ALL_ROLES)


def _changed_after(
    db: Connection, session_id: str, after: int, roles: Sequence[Role]
) -> Generator[Row, None, None]:
    """One index scan for each role, merged, so that no excluded item is ever visited."""
    query = "SELECT * FROM items WHERE session_id = ? AND role = ? AND seq > ? ORDER BY seq, id"
    scans = [db.execute(query, (session_id, role, after)) for role in set(roles)]
    try:
        yield from heapq.merge(*scans, key=lambda row: (row["seq"], row["id"]))
    finally:
        # An unfinished scan would pin this connection to its snapshot of the store.
        for scan in scans:
            scan.close()


def _take(db: Connection, rows: Iterator[Row], limit: int) -> tuple[tuple[Item, ...], bool]:
    """Up to the limit, and whether more remain. Items of one sequence number stay together."""
    items: list[Item] = []
    room = _PAGE_CHARACTERS
    for row in rows:
        if (len(items) >= limit or room <= 0) and row["seq"] > items[-1].seq:
            return tuple(items), True
        items.append(with_output_once(_item(db, row)))
        room -= _size(items[-1])
    return tuple(items), False


def _size(item: Item) -> int:
    return len(item.text) + len(orjson.dumps(item.body))


def _item(db: Connection, row: Row) -> Item:
    return _assembled(row, _parts(db, row["id"]))


def _assembled(row: Row, parts: list[Row], stopped_at: int | None = None) -> Item:
    role = row["role"]
    streaming = bool(row["streaming"]) or stopped_at is not None
    fields: Json = {}
    for changed in filter(None, (part["fields"] for part in parts)):
        fields.update(orjson.loads(changed))
    return Item(
        stable_id=row["stable_id"],
        position=row["position"],
        seq=stopped_at or row["seq"],
        role=role,
        text=flatten(role, _text(parts), fields),
        created_at_ms=row["created_at_ms"],
        last_changed_at_ms=row["last_changed_at_ms"],
        body={"streaming": streaming} if role in STREAMED_ROLES else fields,
        attachments=_attachments(parts),
    )


def _text(parts: list[Row]) -> str:
    return "".join(part["text"] for part in parts)


def _attachments(parts: list[Row]) -> Attached:
    listed = filter(None, (part["attachments"] for part in parts))
    every = (each for text in listed for each in codec.loads(text, list[Attachment]))
    return tuple(dict.fromkeys(every)) or None


def _parts(db: Connection, item_id: int) -> list[Row]:
    return db.execute(_PARTS_AFTER, (item_id, -1)).fetchall()


def _parts_after(db: Connection, item_id: int, after: int) -> tuple[list[Row], int | None]:
    """An item's new parts, and the ordinal that they stop at if there is too much for once."""
    parts: list[Row] = []
    size = 0
    for part in db.execute(_PARTS_AFTER, (item_id, after)):
        if size >= _STREAM_CHARACTERS:
            return parts, parts[-1]["ordinal"]
        parts.append(part)
        size += len(part["text"])
    return parts, None
