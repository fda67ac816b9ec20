"""A copy of the store in which nothing runs, and nothing is about to.

The original goes on without it. So the copy must never reach the original's workers, or send a
prompt that one of them may have run since.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from mjolnir.model.errors import Failed
from mjolnir.model.projection import project
from mjolnir.model.session import Phase
from mjolnir.model.snapshot import Snapshot
from mjolnir.protocol import Json
from mjolnir.protocol.outcomes import turn_ended, unanswered
from mjolnir.protocol.records import Record
from mjolnir.store.conversations import has_command, store_changes
from mjolnir.store.landings import cancel_unfinished
from mjolnir.store.pull_requests import stop_following_pulls
from mjolnir.store.sessions import SESSIONS
from mjolnir.store.tasks import halt_backlog
from mjolnir.store.unsent import keep_unsent

_UNDER_WAY = {"environments", "operations", "letters"}
_SECRET = {"browsers", "previews", "publishing", "push_subscriptions"}
_UNFINISHED = "It had not ended when the backup was taken. The original may have run it since."
_BEHIND = "Restored from a backup, whose files are from before the last turn."
_NO_FILES = "it was restored from a backup that had none of its files"


def copy_store(db: sqlite3.Connection, path: Path, sessions: Iterable[Snapshot], now: int) -> None:
    """Inside the transaction that read `sessions`, so that both are of one moment."""
    with closing(sqlite3.connect(path)) as copy:
        copy.row_factory = sqlite3.Row
        db.backup(copy)
        copy.execute("PRAGMA journal_mode = OFF")
        with copy:
            for session in sessions:
                _put_to_rest(copy, session, now)
            halt_backlog(copy, _UNFINISHED, now)
            cancel_unfinished(copy, _UNFINISHED, now)
            stop_following_pulls(copy, _UNFINISHED, now)
            tables = {row["name"] for row in copy.execute("SELECT name FROM sqlite_schema")}
            for table in tables & (_UNDER_WAY | _SECRET):
                copy.execute(f"DELETE FROM {table}")
        # Deleted rows linger in free pages.
        copy.execute("VACUUM")


def copy_wiki(source: Path, path: Path) -> None:
    """It has the only copy of destroyed sessions' conversations."""
    if not source.exists():
        return
    try:
        with closing(sqlite3.connect(source)) as wiki:
            wiki.execute("VACUUM INTO ?", (str(path),))
    except sqlite3.Error as error:
        raise Failed(f"the wiki {source} could not be copied: {error}") from error


def _put_to_rest(db: sqlite3.Connection, session: Snapshot, now: int) -> None:
    record, conversation = session.record, session.conversation
    if records := list(_endings(session)):
        for ordinal, each in enumerate(records, conversation.cursor + 1):
            each["n"], each["at"] = ordinal, now
        store_changes(db, record, project(conversation, records))
    if record.first_prompt is not None and not has_command(db, record.id, record.first_prompt_id):
        first = record.first_prompt_as_unsent(_UNFINISHED)
        keep_unsent(db, record.id, session.unsent_first_prompt or first)
    changes: Json = {"environment_id": None, "first_prompt": None, "is_restored": True}
    if record.checkpoint or record.helper:
        changes["phase"] = Phase.SUSPENDED
    elif record.phase is not Phase.LAUNCH_FAILED:
        changes |= {"phase": Phase.FAILED, "error": _NO_FILES}
    SESSIONS.update(db, record.id, {**changes, "checkpoint": record.checkpoint})


def _endings(session: Snapshot) -> Iterator[Record]:
    """Journal records that end whatever could still reach the agent."""
    for command_id, command in session.conversation.state.commands.items():
        if command.kind == "prompt":
            ending = unanswered("interrupted", "runtime_stopped", _UNFINISHED)
            yield turn_ended(command_id, ending)
        elif command.kind in ("clear", "mail", "shell", "run"):
            yield {
                "type": "command_ended",
                "command_id": command_id,
                "outcome": "cancelled",
                "reason": "runtime_stopped",
                "message": _UNFINISHED,
            }
    if session.environment and session.record.checkpoint and session.has_unsaved_turns:
        yield {"type": "notice", "text": _BEHIND}
