import sqlite3
from contextlib import closing

import pytest

from mjolnir.model.errors import Failed
from mjolnir.store.schema import check_version, migrate, migrations

FIRST = "CREATE TABLE a (x);"


def test_only_the_missing_migrations_run_and_data_is_kept():
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        migrate(db, [FIRST])
        db.execute("INSERT INTO a VALUES (1)")
        migrate(db, [FIRST, "ALTER TABLE a ADD y DEFAULT 2;"])
        assert db.execute("SELECT * FROM a").fetchall() == [(1, 2)]
        assert db.execute("PRAGMA user_version").fetchone() == (2,)


def test_a_migration_that_fails_leaves_no_trace():
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        with pytest.raises(sqlite3.OperationalError):
            migrate(db, [FIRST, "CREATE TABLE b (x); nonsense;"])
        assert db.execute("SELECT name FROM sqlite_schema").fetchall() == [("a",)]
        assert db.execute("PRAGMA user_version").fetchone() == (1,)


def test_a_newer_store_is_refused_untouched(tmp_path):
    path = tmp_path / "a store?.sqlite3"
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute(f"PRAGMA user_version = {len(migrations()) + 1}")
    before = path.read_bytes()
    with pytest.raises(Failed, match="newer"):
        check_version(str(path))
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_that_is_not_a_store_is_named(tmp_path):
    (tmp_path / "store").write_text("not a database, but long enough to be looked at" * 5)
    with pytest.raises(Failed, match="cannot open the store"):
        check_version(str(tmp_path / "store"))
