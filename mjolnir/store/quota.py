"""Readings of quota, budgets, and the spend that counts against them."""

from sqlite3 import Connection

from mjolnir.model import codec
from mjolnir.model.holds import Budget
from mjolnir.model.quota import Quota
from mjolnir.model.spend import Sums
from mjolnir.store.ledger.spend import of_sessions


def load_readings(db: Connection) -> dict[str, Quota]:
    rows = db.execute("SELECT account, reading FROM quota_readings")
    return {account: codec.loads(reading, Quota) for account, reading in rows}


def save_reading(db: Connection, account: str, reading: Quota) -> None:
    db.execute("REPLACE INTO quota_readings VALUES (?, ?)", (account, codec.dumps(reading)))


def load_workspace_budgets(db: Connection) -> dict[str, Budget]:
    rows = db.execute("SELECT workspace_id, usd, tokens FROM workspace_budgets")
    return {workspace_id: Budget(usd, tokens) for workspace_id, usd, tokens in rows}


def save_workspace_budget(db: Connection, workspace_id: str, budget: Budget | None) -> None:
    if budget is None:
        db.execute("DELETE FROM workspace_budgets WHERE workspace_id = ?", (workspace_id,))
    else:
        row = (workspace_id, budget.usd, budget.tokens)
        db.execute("REPLACE INTO workspace_budgets VALUES (?, ?, ?)", row)


def spend_with_helpers(db: Connection, session_id: str) -> Sums:
    helpers = db.execute("SELECT id FROM sessions WHERE parent_id = ?", (session_id,)).fetchall()
    return Sums.of(of_sessions(db, [session_id, *(row[0] for row in helpers)]).values())
