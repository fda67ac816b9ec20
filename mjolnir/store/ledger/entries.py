"""The ledger's entries, and the sums that are kept of them."""

from collections.abc import Iterable, Mapping
from sqlite3 import Connection
from typing import NamedTuple

import orjson

from mjolnir.model.spend import QUARTER, Period, Sums

SUMS = ", ".join(f"sum({column})" for column in Sums._fields)
# Joins the rows of `spend` to the periods that hold them. The cross join fixes the order of loops.
WITHIN_PERIODS = (
    "(SELECT key AS place, value ->> 0 AS since, value ->> 1 AS until FROM json_each(?) LIMIT -1) "
    "CROSS JOIN {} spend ON spend.at >= since AND spend.at < until"
)
WITH_ACCOUNTS = "CROSS JOIN ledger_accounts ON ledger_accounts.id = account"


class LedgerEntry(NamedTuple):
    key: str
    at: int
    account: int
    input: int
    output: int
    cache_read: int
    cache_write: int
    cache_write_1h: int
    reported_cost: int | None
    input_cost: int
    output_cost: int
    cache_read_cost: int
    cache_write_cost: int
    unpriced_tokens: int
    tier: str

    @property
    def counts(self) -> tuple[int, ...]:
        """As in `Tokens`."""
        for_minutes = self.cache_write - self.cache_write_1h
        return self.input, self.output, self.cache_read, for_minutes, self.cache_write_1h


def as_json(values: Iterable[object]) -> str:
    return orjson.dumps(list(values)).decode()


def load_entries(db: Connection, keys: Iterable[str]) -> dict[str, tuple[LedgerEntry, str]]:
    """Those that exist, each with its model."""
    rows = db.execute(
        "SELECT entry.*, model FROM json_each(?) wanted "
        f"CROSS JOIN ledger_entries entry ON entry.key = wanted.value {WITH_ACCOUNTS}",
        (as_json(keys),),
    )
    return {row[0]: (LedgerEntry(*row[:-1]), row[-1]) for row in rows}


def entries_after(db: Connection, key: str, limit: int) -> list[tuple[LedgerEntry, str]]:
    rows = db.execute(
        f"SELECT entry.*, model FROM ledger_entries entry {WITH_ACCOUNTS} "
        "WHERE key > ? ORDER BY key LIMIT ?",
        (key, limit),
    )
    return [(LedgerEntry(*row[:-1]), row[-1]) for row in rows]


def save_entries(db: Connection, entries: Iterable[LedgerEntry]) -> None:
    marks = ", ".join("?" * len(LedgerEntry._fields))
    db.executemany(f"REPLACE INTO ledger_entries VALUES ({marks})", entries)


def delete_entries(db: Connection, key: str) -> list[LedgerEntry]:
    """The entry with this key, and those whose keys add a slash and more to it."""
    query = (
        "DELETE FROM ledger_entries "
        "WHERE key = ?1 OR (key > ?1 || '/' AND key < ?1 || '0') RETURNING *"
    )
    return [LedgerEntry(*row) for row in db.execute(query, (key,))]


def quarters_of(db: Connection, accounts: Iterable[int]) -> list[int]:
    query = "SELECT at FROM ledger_quarters WHERE account IN (SELECT value FROM json_each(?))"
    return [row[0] for row in db.execute(query, (as_json(accounts),))]


def sum_quarters(db: Connection, starts: Iterable[int]) -> None:
    periods = [(start, start + QUARTER) for start in starts]
    db.executemany("DELETE FROM ledger_quarters WHERE at >= ? AND at < ?", periods)
    db.execute(
        f"INSERT INTO ledger_quarters SELECT since, account, {SUMS} "
        f"FROM {WITHIN_PERIODS.format('ledger_entries')} GROUP BY since, account",
        (as_json(periods),),
    )


def sum_days(db: Connection, days: Iterable[Period]) -> None:
    periods = list(days)
    labels = "since, project, branch, provider, model, is_managed"
    db.executemany("DELETE FROM ledger_days WHERE at >= ? AND at < ?", periods)
    db.execute(
        f"INSERT INTO ledger_days SELECT {labels}, {SUMS} "
        f"FROM {WITHIN_PERIODS.format('ledger_quarters')} {WITH_ACCOUNTS} GROUP BY {labels}",
        (as_json(periods),),
    )


def forget_days(db: Connection) -> list[int]:
    """Returns the quarters to sum them from again."""
    db.execute("DELETE FROM ledger_days")
    return [row[0] for row in db.execute("SELECT DISTINCT at FROM ledger_quarters")]


def load_basis(db: Connection) -> dict[str, str]:
    return dict(db.execute("SELECT name, value FROM ledger_basis"))


def save_basis(db: Connection, basis: Mapping[str, str]) -> None:
    db.executemany("REPLACE INTO ledger_basis VALUES (?, ?)", basis.items())


def load_sources(db: Connection) -> dict[str, str]:
    return dict(db.execute("SELECT path, stamp FROM ledger_sources"))


def save_sources(db: Connection, stamps: Mapping[str, str]) -> None:
    db.executemany("REPLACE INTO ledger_sources VALUES (?, ?)", stamps.items())
