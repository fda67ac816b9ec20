"""Workspaces, and the bundles made from project directories."""

import itertools
from collections.abc import Container
from sqlite3 import Connection

from mjolnir.model.workspace import Workspace, name_identity

_SELECT = """
    SELECT id, name, created_at_ms, last_opened_at_ms,
        (SELECT count(*) FROM sessions WHERE workspace_id = workspaces.id) AS session_count
    FROM workspaces
"""


def list_workspaces(db: Connection) -> list[Workspace]:
    rows = db.execute(f"{_SELECT} ORDER BY last_opened_at_ms DESC, rowid DESC")
    return [Workspace(**row) for row in rows]


def open_workspace(db: Connection, new_id: str, name: str, now_ms: int) -> Workspace:
    """The workspace of this name, made if there is none."""
    identity = name_identity(name)
    db.execute(
        "INSERT INTO workspaces VALUES (?, ?, ?, ?, ?) ON CONFLICT (identity) DO NOTHING",
        (new_id, name, identity, now_ms, now_ms),
    )
    return Workspace(**db.execute(f"{_SELECT} WHERE identity = ?", (identity,)).fetchone())


def mark_opened(db: Connection, workspace_id: str, now_ms: int) -> None:
    db.execute("UPDATE workspaces SET last_opened_at_ms = ? WHERE id = ?", (now_ms, workspace_id))


def directory_bundles(db: Connection) -> dict[str, str]:
    """Each bundle's directory, by its id."""
    return dict(db.execute("SELECT id, directory FROM directory_bundles ORDER BY id").fetchall())


def bundle_directory(db: Connection, directory: str, name: str, reserved: Container[str]) -> str:
    """The id of this directory's bundle. A new one takes the name, numbered if that is in use."""
    bundles = directory_bundles(db)
    for bundle_id, bundled in bundles.items():
        if bundled == directory and bundle_id not in reserved:
            return bundle_id
    candidates = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    bundle_id = next(each for each in candidates if each not in bundles and each not in reserved)
    db.execute("REPLACE INTO directory_bundles VALUES (?, ?)", (bundle_id, directory))
    return bundle_id
