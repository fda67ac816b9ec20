"""Sums over the whole store that stay cheap as it grows."""

from sqlite3 import Connection, Row

TOKEN_KINDS = ("input", "output", "cache_read", "cache_write")


def sessions_by_phase(db: Connection) -> dict[str, int]:
    return dict(db.execute("SELECT phase, count(*) FROM sessions GROUP BY phase").fetchall())


def ids_with_environments(db: Connection) -> list[str]:
    return [row[0] for row in db.execute("SELECT id FROM sessions WHERE environment_id > ''")]


def spend_by_model(db: Connection) -> list[Row]:
    """With a column for each kind of token, and `cost` in billionths of a dollar."""
    tokens = ", ".join(f"sum({kind}) AS {kind}" for kind in (*TOKEN_KINDS, "unpriced_tokens"))
    cost = " + ".join(f"{kind}_cost" for kind in TOKEN_KINDS)
    query = f"SELECT model, {tokens}, sum({cost}) AS cost FROM ledger_days GROUP BY model"
    return db.execute(query).fetchall()
