"""The ledger's accounts: one for each conversation, project, branch and model."""

from collections.abc import Mapping
from sqlite3 import Connection

from mjolnir.model.spend import MANAGED, Account


def find_account(db: Connection, account: Account) -> int | None:
    row = db.execute(
        "SELECT id FROM ledger_accounts "
        "WHERE (agent, conversation, directory, branch, model) = (?, ?, ?, ?, ?)",
        (account.agent, account.conversation, account.directory, account.branch, account.model),
    ).fetchone()
    return row[0] if row else None


def open_account(db: Connection, account: Account, provider: str, owner: str | None) -> int:
    elder = db.execute(
        "SELECT root FROM ledger_accounts WHERE agent = ? AND conversation = ?",
        (account.agent, account.parent),
    ).fetchone()
    root = elder[0] if elder else account.parent or account.conversation
    [(account_id,)] = db.execute(
        "INSERT INTO ledger_accounts "
        "(agent, conversation, directory, project, branch, model, provider, root, owner) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
        (account.agent, account.conversation, *account[3:], provider, root, owner),
    )
    if owner is None:
        if account.parent:
            # Its own sub-agents may have been read before it.
            db.execute(
                "UPDATE ledger_accounts SET root = ? WHERE native = ? AND agent = ?",
                (root, account.conversation, account.agent),
            )
        db.execute(
            "UPDATE ledger_claims SET is_settled = 0 "
            "WHERE native = (SELECT native FROM ledger_accounts WHERE id = ?)",
            (account_id,),
        )
    return int(account_id)


def settle_claims(db: Connection) -> list[int]:
    """Hand transcripts' accounts to the managed sessions that ran them, and say which."""
    handed = db.execute(
        "UPDATE ledger_accounts SET owner = session.id, project = session.project "
        "FROM ledger_claims claim JOIN ledger_sessions session ON session.id = claim.session_id "
        "WHERE NOT claim.is_settled AND claim.native = ledger_accounts.native "
        "AND ledger_accounts.native IN (SELECT native FROM ledger_claims WHERE NOT is_settled) "
        "AND agent != ? AND owner IS NOT session.id RETURNING id",
        (MANAGED,),
    ).fetchall()
    db.execute("UPDATE ledger_claims SET is_settled = 1 WHERE NOT is_settled")
    return [row[0] for row in handed]


def models(db: Connection) -> list[str]:
    return [row[0] for row in db.execute("SELECT DISTINCT model FROM ledger_accounts")]


def set_providers(db: Connection, providers: Mapping[str, str]) -> None:
    db.executemany(
        "UPDATE ledger_accounts SET provider = ?2 WHERE model = ?1 AND provider != ?2",
        providers.items(),
    )


def directories_of(db: Connection, project: str, with_managed: bool) -> list[str]:
    """Where a project of this name has been seen, the latest first."""
    rows = db.execute(
        "SELECT cwd, seen_at * 1000 FROM observed_sessions WHERE project = ?1 AND NOT is_managed "
        "UNION ALL SELECT directory, created_at FROM ledger_sessions WHERE project = ?1 AND ?2 "
        "UNION ALL SELECT directory, (SELECT max(at) FROM ledger_quarters WHERE account = id) "
        "FROM ledger_accounts WHERE project = ?1 AND owner IS NULL ORDER BY 2 DESC",
        (project, with_managed),
    )
    return list(dict.fromkeys(row[0] for row in rows if row[0]))
