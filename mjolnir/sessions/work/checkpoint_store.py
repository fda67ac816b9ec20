"""Where checkpoints, and the history that they stand on, are kept on the daemon's machine."""

import os
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection

from mjolnir.model.session import SessionRecord
from mjolnir.store.sessions import shares_project
from mjolnir.system.directories import sync


class CheckpointStore:
    """Methods that touch the disk block."""

    def __init__(self, data_directory: str) -> None:
        self._sessions = Path(data_directory, "sessions")
        self._projects = Path(data_directory, "projects")

    def directory(self, session_id: str) -> str:
        return str(self._sessions / session_id)

    def archive(self, session_id: str, file: str) -> str:
        return str(self._sessions / session_id / file)

    def store(self, record: SessionRecord) -> str:
        return str(self._projects / record.project.key / "history")

    def make_directory(self, session_id: str) -> None:
        os.makedirs(self.directory(session_id), exist_ok=True)
        sync(str(self._sessions))
        sync(str(self._sessions.parent))

    def share(self, owner_id: str, borrower_id: str, file: str) -> None:
        """Give another session the same archive, which either may then drop."""
        self.make_directory(borrower_id)
        os.link(self.archive(owner_id, file), self.archive(borrower_id, file))
        sync(str(self._sessions / borrower_id))

    def sweep(self, record: SessionRecord) -> None:
        """Remove every archive but the one that the record names."""
        for path in (self._sessions / record.id).glob("*.zip"):
            if record.checkpoint is None or path.name != record.checkpoint.file:
                path.unlink()

    def retire_store(self, db: Connection, record: SessionRecord) -> None:
        """Move history that no other session needs in among this one's files, to go with them.

        Inside a write, so that no session can come to need it between the check and the move.
        """
        if os.path.isdir(self.store(record)) and not shares_project(db, record):
            os.makedirs(self.directory(record.id), exist_ok=True)
            os.rename(self.store(record), self.archive(record.id, os.urandom(8).hex()))
            with suppress(OSError):
                os.rmdir(self._projects / record.project.key)
