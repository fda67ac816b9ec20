"""Bringing a store to this version's schema, and refusing one that is past it."""

import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from importlib.resources import files
from pathlib import Path

from mjolnir.model.errors import Failed

DAEMON_SCHEMA, HUB_SCHEMA = "mjolnir.store.migrations", "mjolnir.store.hub"


def migrations(schema: str = DAEMON_SCHEMA) -> list[str]:
    """Every schema change in order. A store's version is the number of them that it has had."""
    scripts = [file for file in files(schema).iterdir() if file.is_file()]
    ordered = sorted(scripts, key=lambda file: file.name)
    return [file.read_text("utf-8") for file in ordered if file.name.endswith(".sql")]


def check_version(path: str, schema: str = DAEMON_SCHEMA) -> None:
    """Refuse a store that this version cannot use, without writing to it."""
    if not os.path.exists(path):
        return
    # With no log to read, `immutable` keeps SQLite from making one.
    mode = "mode=ro" if os.path.exists(f"{path}-wal") else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{Path(path).as_uri()}?{mode}", uri=True)) as connection:
            version = _version(connection)
    except sqlite3.Error as error:
        raise Failed(f"cannot open the store {path}: {error}") from error
    newest = len(migrations(schema))
    if version > newest:
        raise Failed(
            f"the store {path} was written by a newer Mjolnir (schema {version}; this one knows "
            f"{newest}). It has not been changed. Upgrade Mjolnir to use it."
        )


def migrate(connection: sqlite3.Connection, scripts: Sequence[str]) -> None:
    """Each script commits together with its version number, or not at all."""
    for version in range(_version(connection), len(scripts)):
        try:
            connection.executescript(
                f"BEGIN IMMEDIATE;\n{scripts[version]}\nPRAGMA user_version = {version + 1};COMMIT;"
            )
        except sqlite3.Error:
            connection.rollback()
            raise


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])
