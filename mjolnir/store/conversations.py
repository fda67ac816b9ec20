"""Storing a projected batch, and reading back its commands and turns."""

from sqlite3 import Connection

import orjson
from attrs import evolve

from mjolnir.model import codec
from mjolnir.model.attachments import attached_to
from mjolnir.model.conversation import Conversation
from mjolnir.model.events import StoredEvent
from mjolnir.model.projection import Changes
from mjolnir.model.session import QueuedPrompt, SessionRecord
from mjolnir.model.slash_commands import SlashCommand
from mjolnir.model.transcript import TranscriptPart
from mjolnir.model.turns import Turn
from mjolnir.model.usage import UsageSummary
from mjolnir.protocol import Json
from mjolnir.protocol.launch import Seed
from mjolnir.protocol.state import JournalState
from mjolnir.store.attachments import add_attachments
from mjolnir.store.events import append_events
from mjolnir.store.history import store_history
from mjolnir.store.ledger.turns import note_turns
from mjolnir.store.transcript import add_part
from mjolnir.store.unsent import keep_commands


def load_conversation(db: Connection, session_id: str) -> Conversation:
    row = db.execute(
        "SELECT conversation FROM conversations WHERE session_id = ?", (session_id,)
    ).fetchone()
    return codec.loads(row[0], Conversation) if row else Conversation()


def store_changes(db: Connection, session: SessionRecord, changes: Changes) -> list[StoredEvent]:
    """The cursor is part of the conversation, so it moves in the same transaction."""
    for record in changes.accepted:
        command = record["command"]
        db.execute(
            "INSERT INTO commands VALUES (?, ?, ?, ?, ?, NULL)",
            (session.id, command["command_id"], record["n"], record["digest"], _json(command)),
        )
        if command["kind"] == "edit_prompt":
            db.execute(
                "UPDATE commands SET command = json_set(command, '$.text', json(?)) "
                "WHERE session_id = ? AND command_id = ?",
                (_json(command["text"]), session.id, command["target"]),
            )
    for part in changes.parts:
        add_part(db, session.id, _with_its_prompt(db, session.id, part))
    add_attachments(db, session.id, changes.images, is_for_agent=False)
    if changes.slash_commands is not None:
        offered = session.id, _json(changes.slash_commands)
        db.execute("INSERT INTO slash_commands VALUES (?, ?)", offered)
    for ending in changes.ended:
        db.execute(
            "UPDATE commands SET ending = ? WHERE session_id = ? AND command_id = ?",
            (_json(ending), session.id, ending["command_id"]),
        )
    for turn in changes.turns:
        ordinals = turn.accepted_ordinal, turn.completed_ordinal
        db.execute(
            "INSERT INTO turns VALUES (?, ?, ?, ?, ?)",
            (session.id, *ordinals, turn.is_metered, codec.dumps(turn)),
        )
    for turn in changes.unsent:
        keep_commands(db, session.id, [turn.command_id], turn.outcome.message or "")
    store_history(db, session.id, changes.points, changes.recorded)
    note_turns(db, session, changes.conversation, changes.spend)
    save_conversation(db, session.id, changes.conversation)
    return append_events(db, session, changes.events)


def save_conversation(db: Connection, session_id: str, conversation: Conversation) -> None:
    db.execute(
        "INSERT INTO conversations VALUES (?1, ?2) "
        "ON CONFLICT (session_id) DO UPDATE SET conversation = ?2",
        (session_id, codec.dumps(conversation)),
    )


def load_seed(db: Connection, session_id: str) -> Seed:
    state = load_conversation(db, session_id).state
    known = db.execute(
        "SELECT command_id, ordinal, digest FROM commands WHERE session_id = ?", (session_id,)
    )
    return Seed(
        state=state.to_json(),
        known={command_id: (ordinal, digest) for command_id, ordinal, digest in known},
        commands=open_commands(db, session_id),
    )


def adopt_seed(db: Connection, session_id: str, seed: Seed) -> Conversation:
    """Take up a worker's own account of a session. Ended commands have lost their text."""
    for command_id, (ordinal, digest) in seed["known"].items():
        command = _json(seed["commands"].get(command_id, {}))
        db.execute(
            "INSERT INTO commands VALUES (?, ?, ?, ?, ?, NULL)",
            (session_id, command_id, ordinal, digest, command),
        )
    conversation = Conversation(JournalState.from_json(seed["state"]))
    save_conversation(db, session_id, conversation)
    return conversation


def open_commands(db: Connection, session_id: str) -> dict[str, Json]:
    state = load_conversation(db, session_id).state
    return {each: _command(db, session_id, each) for each in state.commands}


def queued_prompts(db: Connection, session_id: str) -> list[QueuedPrompt]:
    state = load_conversation(db, session_id).state
    return [
        QueuedPrompt.of(state.commands[each].ordinal, _command(db, session_id, each))
        for each in state.queue
    ]


def accepted_ordinal(db: Connection, session_id: str, command: Json) -> int | None:
    """When this very command was accepted, if it was."""
    row = db.execute(
        "SELECT ordinal, command FROM commands WHERE session_id = ? AND command_id = ?",
        (session_id, command["command_id"]),
    ).fetchone()
    return row["ordinal"] if row and orjson.loads(row["command"]) == command else None


def has_command(db: Connection, session_id: str, command_id: str) -> bool:
    query = "SELECT 1 FROM commands WHERE session_id = ? AND command_id = ?"
    return bool(db.execute(query, (session_id, command_id)).fetchone())


def command_ending(db: Connection, session_id: str, ordinal: int) -> Json | None:
    """The record that ended the command accepted at this ordinal."""
    row = db.execute(
        "SELECT ending FROM commands WHERE session_id = ? AND ordinal = ?", (session_id, ordinal)
    ).fetchone()
    return orjson.loads(row[0]) if row and row[0] else None


def load_turn(db: Connection, session_id: str, turn_id: int) -> Turn | None:
    row = db.execute(
        "SELECT turn FROM turns WHERE session_id = ? AND accepted_ordinal = ?",
        (session_id, turn_id),
    ).fetchone()
    return codec.loads(row[0], Turn) if row else None


def prompts_run_after(db: Connection, session_id: str, ordinal: int) -> list[str]:
    """The start of each prompt whose turn ended after this record."""
    rows = db.execute(
        """
        SELECT substr(json_extract(command, '$.text'), 1, 200) FROM turns JOIN commands
            ON commands.session_id = turns.session_id AND ordinal = accepted_ordinal
        WHERE turns.session_id = ? AND is_metered AND completed_ordinal > ?
        ORDER BY completed_ordinal
        """,
        (session_id, ordinal),
    )
    return [row[0] or "" for row in rows]


def usage_page(
    db: Connection, session_id: str, after: int, limit: int
) -> tuple[list[Turn], UsageSummary]:
    rows = db.execute(
        "SELECT turn FROM turns WHERE session_id = ? AND is_metered AND completed_ordinal > ? "
        "ORDER BY completed_ordinal LIMIT ?",
        (session_id, after, limit),
    )
    return [codec.loads(row[0], Turn) for row in rows], load_conversation(db, session_id).usage


def slash_commands(db: Connection, session_id: str) -> tuple[SlashCommand, ...]:
    query = "SELECT commands FROM slash_commands WHERE session_id = ?"
    row = db.execute(query, (session_id,)).fetchone()
    return codec.loads(row[0], tuple[SlashCommand, ...]) if row else ()


def _with_its_prompt(db: Connection, session_id: str, part: TranscriptPart) -> TranscriptPart:
    if part.text_of is None:
        return part
    prompt = _command(db, session_id, part.text_of)
    return evolve(part, text=prompt["text"], attachments=attached_to(prompt))


def _command(db: Connection, session_id: str, command_id: str) -> Json:
    row = db.execute(
        "SELECT command FROM commands WHERE session_id = ? AND command_id = ?",
        (session_id, command_id),
    ).fetchone()
    command: Json = orjson.loads(row[0])
    return command


def _json(value: object) -> str:
    return orjson.dumps(value).decode()
