"""The content of each session's attachments. Commands and transcript parts only name them."""

from collections.abc import Iterable
from sqlite3 import Connection

from attrs import astuple

from mjolnir.model.attachments import AttachedFile, Attachment

_DESCRIPTION = "id, name, media_type, bytes"


def add_attachments(
    db: Connection, session_id: str, files: Iterable[AttachedFile], is_for_agent: bool = True
) -> None:
    db.executemany(
        "INSERT INTO attachments VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (session_id, id) "
        "DO UPDATE SET is_for_agent = 1 WHERE excluded.is_for_agent AND NOT is_for_agent",
        [(session_id, *astuple(each.attachment), is_for_agent, each.content) for each in files],
    )


def attachments_for_agent(db: Connection, session_id: str) -> list[Attachment]:
    query = f"SELECT {_DESCRIPTION} FROM attachments WHERE session_id = ? AND is_for_agent"
    return [Attachment(*row) for row in db.execute(query, (session_id,))]


def load_attachment(db: Connection, session_id: str, attachment_id: str) -> AttachedFile | None:
    query = f"SELECT {_DESCRIPTION}, content FROM attachments WHERE session_id = ? AND id = ?"
    row = db.execute(query, (session_id, attachment_id)).fetchone()
    return AttachedFile(Attachment(*row[:-1]), row["content"]) if row else None


def copy_attachments(db: Connection, source_id: str, copy_id: str) -> None:
    """Those that the copy's transcript shows."""
    db.execute(
        f"""
        INSERT INTO attachments
        SELECT ?2, {_DESCRIPTION}, is_for_agent, content FROM attachments
        WHERE session_id = ?1 AND id IN (
            SELECT json_extract(value, '$.id')
            FROM items JOIN parts ON item_id = items.id, json_each(parts.attachments)
            WHERE session_id = ?2
        )
        """,
        (source_id, copy_id),
    )
