"""The wiki's index, which is a database of its own so that no turn waits for its writes."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain
from sqlite3 import Connection

from attrs import asdict, evolve, fields_dict

from mjolnir.model.wiki import Message, Query, WikiEntry, document

MIGRATIONS = (
    """
    CREATE TABLE entries (
        number INTEGER PRIMARY KEY,
        -- Its row in `words`. Those are in order of last activity, so a search can stop early.
        recency INTEGER UNIQUE,
        id TEXT NOT NULL UNIQUE,
        standing TEXT NOT NULL,
        tool TEXT NOT NULL,
        title TEXT NOT NULL,
        project TEXT NOT NULL,
        started_ms INTEGER NOT NULL,
        updated_ms INTEGER NOT NULL,
        messages INTEGER NOT NULL,
        preview TEXT NOT NULL,
        path TEXT,
        native_id TEXT,
        profile_id TEXT,
        target_id TEXT,
        harness TEXT,
        bundle_id TEXT,
        directory TEXT,
        machine_id TEXT,
        in_place INTEGER NOT NULL,
        stamp TEXT NOT NULL,
        cursor TEXT NOT NULL
    );
    CREATE TABLE messages (
        entry INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE,
        position INTEGER NOT NULL,
        key TEXT NOT NULL,
        role TEXT NOT NULL,
        text TEXT NOT NULL,
        PRIMARY KEY (entry, position, key) ON CONFLICT REPLACE
    );
    -- A row for each conversation, so that the words of a search may be in different messages.
    CREATE VIRTUAL TABLE words USING fts5 (
        text, content = '', columnsize = 0, tokenize = 'unicode61 remove_diacritics 0'
    );
    """,
    """
    ALTER TABLE entries ADD COLUMN parent_id TEXT;
    -- These are never indexed again.
    CREATE TABLE forgotten (id TEXT PRIMARY KEY ON CONFLICT IGNORE, parent_id TEXT, native_id TEXT);
    """,
)

_FIELDS = tuple(fields_dict(WikiEntry))
_COLUMNS = ", ".join(_FIELDS)
_OF_ENTRY = "entry = (SELECT number FROM entries WHERE id = ?)"
_PREVIEW_CHARACTERS = 200
_ROWS_PER_MS = 2**16


def format_version(db: Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def put_entry(
    db: Connection, entry: WikiEntry, changed: Sequence[Message], anew: bool = False
) -> None:
    """`anew` drops the messages that it had. The count and the preview are worked out here."""
    if db.execute("SELECT 1 FROM forgotten WHERE id = ?", (entry.id,)).fetchone():
        return
    _unlist(db, entry.id)
    if anew:
        db.execute(f"DELETE FROM messages WHERE {_OF_ENTRY}", (entry.id,))
    number = _save(db, entry)
    db.executemany(
        "INSERT INTO messages VALUES (?, ?, ?, ?, ?)",
        ((number, each.position, each.key, each.role, each.text) for each in changed),
    )
    count, last_word = db.execute(
        """
        SELECT count(*), (
            SELECT substr(text, 1, ?2) FROM messages
            WHERE entry = ?1 AND role IN ('user', 'agent') ORDER BY position DESC, key DESC
        ) FROM messages WHERE entry = ?1
        """,
        (number, _PREVIEW_CHARACTERS),
    ).fetchone()
    if count:
        _save(db, evolve(entry, messages=count, preview=" ".join((last_word or "").split())))
        _list(db, entry)


def forget_entries(db: Connection, ids: Sequence[str]) -> None:
    for each in ids:
        _unlist(db, each)
        db.execute("DELETE FROM entries WHERE id = ?", (each,))


def erase_entry(db: Connection, entry_id: str) -> dict[str, str | None]:
    """With its sub-agents', and for good. Gives the id of each, with its agent's own id for it."""
    family = "WHERE ?1 IN (id, parent_id)"
    db.execute(
        f"INSERT INTO forgotten SELECT id, parent_id, native_id FROM entries {family}", (entry_id,)
    )
    erased = dict(db.execute(f"SELECT id, native_id FROM forgotten {family}", (entry_id,)))
    forget_entries(db, list(erased))
    return erased


def drop_deleted_words(db: Connection) -> None:
    """Until its segments are merged, the index only marks words as deleted."""
    db.execute("INSERT INTO words (words) VALUES ('optimize')")


def ids_starting_with(db: Connection, prefix: str) -> list[str]:
    """Those of empty and of forgotten conversations too."""
    query = """
        SELECT id FROM (SELECT id FROM entries UNION SELECT id FROM forgotten)
        WHERE id >= ?1 AND id < ?1 || 'g'
    """
    return [row[0] for row in db.execute(query, (prefix,))]


def entry_named(db: Connection, entry_id: str) -> WikiEntry | None:
    return next(iter(_entries(db, "WHERE id = ?", entry_id)), None)


def entries_starting_with(db: Connection, prefix: str) -> list[WikiEntry]:
    # Ids are hexadecimal, so "g" sorts after every continuation.
    return _entries(db, "WHERE id >= ?1 AND id < ?1 || 'g' AND messages", prefix)


def entries_started_by_hand(db: Connection, native_id: str) -> list[WikiEntry]:
    """The latest, if an agent has kept more than one transcript under that id."""
    where = "WHERE native_id = ? AND standing = 'native' AND messages"
    return _entries(db, f"{where} ORDER BY updated_ms DESC LIMIT 1", native_id)


def titles_of(db: Connection, ids: Sequence[str]) -> dict[str, str]:
    """By a session's id, which for one that was started by hand is its agent's."""
    query = """
        SELECT iif(standing = 'native', native_id, id) AS name, title FROM entries
        WHERE title != '' AND name IN (SELECT value FROM json_each(?))
    """
    return {row[0]: row[1] for row in db.execute(query, (json.dumps(ids),))}


def entries_standing(db: Connection, standing: str) -> dict[str, tuple[str, str, str]]:
    """The tool, path and stamp of each."""
    query = "SELECT id, tool, path, stamp FROM entries WHERE standing = ?"
    return {row[0]: (row[1], row[2], row[3]) for row in db.execute(query, (standing,))}


def matching_entries(db: Connection, query: Query, limit: int) -> list[WikiEntry]:
    """The most recently active first."""
    if not query.terms:
        newest = "WHERE recency NOT NULL ORDER BY recency DESC LIMIT ?"
        return _entries(db, newest, limit) if query.is_blank else []
    matches = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY rowid DESC LIMIT ?"
    condition = f"WHERE recency IN ({matches}) ORDER BY recency DESC"
    return _entries(db, condition, query.expression, limit)


def matching_sessions(
    db: Connection, query: Query, limit: int, project: str, machine_id: str | None
) -> list[WikiEntry]:
    """As `matching_entries`, among the sessions that Mjolnir has run on one project."""
    if not (query.terms or query.is_blank):
        return []
    ours = "standing != 'native' AND project = ? AND machine_id IS ?"
    found = "IN (SELECT rowid FROM words WHERE words MATCH ?)" if query.terms else "NOT NULL"
    clauses = f"WHERE {ours} AND recency {found} ORDER BY recency DESC LIMIT ?"
    return _entries(db, clauses, project, machine_id, *filter(None, [query.expression]), limit)


def first_mention(db: Connection, entry_id: str, query: Query) -> tuple[str, int] | None:
    """The text of a message that has one of the terms, and where."""
    sql = f"SELECT text FROM messages WHERE {_OF_ENTRY} AND text LIKE ? ORDER BY position, key"
    for term in sorted(query.terms, key=lambda term: -len(term.like)):
        with closing(db.execute(sql, (entry_id, term.like))) as rows:
            for (text,) in rows:
                if found := query.finder.search(text):
                    return text, found.start()
    return None


def messages_of(db: Connection, entry_id: str, newest_first: bool = False) -> Iterator[Message]:
    order = "position DESC, key DESC" if newest_first else "position, key"
    sql = f"SELECT position, key, role, text FROM messages WHERE {_OF_ENTRY} ORDER BY {order}"
    with closing(db.execute(sql, (entry_id,))) as rows:
        yield from (Message(*row) for row in rows)


def _entries(db: Connection, clauses: str, *parameters: object) -> list[WikiEntry]:
    rows = db.execute(f"SELECT {_COLUMNS} FROM entries {clauses}", parameters)
    return [WikiEntry(**dict(zip(_FIELDS, row, strict=True))) for row in rows]


def _save(db: Connection, entry: WikiEntry) -> int:
    marks = ", ".join(f":{field}" for field in _FIELDS)
    [(number,)] = db.execute(
        f"INSERT INTO entries ({_COLUMNS}) VALUES ({marks}) "
        f"ON CONFLICT (id) DO UPDATE SET ({_COLUMNS}) = ({marks}) RETURNING number",
        asdict(entry),
    )
    return int(number)


def _list(db: Connection, entry: WikiEntry) -> None:
    [(recency,)] = db.execute(
        """
        UPDATE entries SET recency = (
            SELECT coalesce(max(recency) + 1, ?2) FROM entries WHERE recency BETWEEN ?2 AND ?3
        ) WHERE id = ?1 RETURNING recency
        """,
        (entry.id, entry.updated_ms * _ROWS_PER_MS, (entry.updated_ms + 1) * _ROWS_PER_MS - 1),
    )
    text = _document(db, entry.id, entry.title, entry.project)
    db.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (recency, text))


def _unlist(db: Connection, entry_id: str) -> None:
    query = "SELECT recency, title, project FROM entries WHERE id = ? AND recency NOT NULL"
    for recency, title, project in db.execute(query, (entry_id,)).fetchall():
        text = _document(db, entry_id, title, project)
        db.execute(
            "INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)", (recency, text)
        )
        db.execute("UPDATE entries SET recency = NULL WHERE id = ?", (entry_id,))


def _document(db: Connection, entry_id: str, *heading: str) -> str:
    return document(chain(heading, (each.text for each in messages_of(db, entry_id))))
