"""The backlog: its tasks, their attachments, and whether it is paused."""

from collections.abc import Iterable
from sqlite3 import Connection

from mjolnir.model.attachments import AttachedFile
from mjolnir.model.task import Task
from mjolnir.store.rows import Table

TASKS = Table("tasks", Task, nested=("spec", "run"))


def load_backlog(db: Connection) -> tuple[list[Task], bool]:
    [(is_paused,)] = db.execute("SELECT is_paused FROM backlog")
    return TASKS.select(db, "1"), bool(is_paused)


def set_paused(db: Connection, is_paused: bool) -> None:
    db.execute("UPDATE backlog SET is_paused = ?", (is_paused,))


def add_task_files(db: Connection, files_id: str | None, files: Iterable[AttachedFile]) -> None:
    rows = [(files_id, f.attachment.name, f.attachment.media_type, f.content) for f in files]
    db.executemany("INSERT INTO task_files VALUES (?, ?, ?, ?)", rows)


def task_files(db: Connection, files_id: str) -> tuple[AttachedFile, ...]:
    query = "SELECT name, media_type, content FROM task_files WHERE files_id = ? ORDER BY rowid"
    return tuple(AttachedFile.of(*row) for row in db.execute(query, (files_id,)))


def remove_task(db: Connection, task: Task) -> None:
    TASKS.delete(db, task.id)
    if files_id := task.spec.files_id:
        is_needed = "EXISTS (SELECT 1 FROM tasks WHERE spec ->> 'files_id' = ?1)"
        db.execute(f"DELETE FROM task_files WHERE files_id = ?1 AND NOT {is_needed}", (files_id,))


def halt_backlog(db: Connection, reason: str, now_ms: int) -> None:
    """For a backup, whose original may go on to run the same tasks."""
    query = "UPDATE tasks SET state = 'failed', reason = ?, ended_at_ms = ?"
    db.execute(f"{query} WHERE state IN ('running', 'waiting')", (reason, now_ms))
    db.execute("UPDATE backlog SET is_paused = 1 WHERE EXISTS (SELECT 1 FROM tasks)")
