"""Prompts that were accepted, and did not reach the agent."""

from collections.abc import Iterable
from sqlite3 import Connection

from mjolnir.model.session import UnsentPrompt
from mjolnir.store.rows import Table

_UNSENT = Table("unsent_prompts", UnsentPrompt, nested=("attachments",))


def keep_unsent(db: Connection, session_id: str, prompt: UnsentPrompt) -> None:
    _UNSENT.insert(db, prompt, session_id=session_id)


def keep_commands(db: Connection, session_id: str, command_ids: Iterable[str], reason: str) -> None:
    """Those of them that are a person's prompts."""
    db.executemany(
        """
        INSERT INTO unsent_prompts
        SELECT session_id, command_id, json_extract(command, '$.text'), ?3,
            json_extract(command, '$.attachments')
        FROM commands
        WHERE session_id = ?1 AND command_id = ?2 AND json_extract(command, '$.kind') = 'prompt'
            AND json_extract(command, '$.origin') IS NULL
            AND json_extract(command, '$.routine') IS NULL
        """,
        [(session_id, each, reason) for each in command_ids],
    )


def unsent_of(db: Connection, session_id: str) -> list[UnsentPrompt]:
    return _UNSENT.select(db, "session_id = ?", session_id)


def count_unsent(db: Connection, session_id: str) -> int:
    query = "SELECT count(*) FROM unsent_prompts WHERE session_id = ?"
    return int(db.execute(query, (session_id,)).fetchone()[0])


def drop_unsent(db: Connection, session_id: str, prompt_id: str) -> None:
    query = "DELETE FROM unsent_prompts WHERE session_id = ? AND id = ?"
    db.execute(query, (session_id, prompt_id))
