"""Managed sessions and their turns, noted as they are stored and settled later."""

from collections.abc import Iterable, Sequence
from sqlite3 import Connection
from typing import NamedTuple

from mjolnir.model import codec
from mjolnir.model.conversation import Conversation
from mjolnir.model.session import SessionRecord
from mjolnir.model.spend import MANAGED, QUARTER, Account, ReportedTurn, Sums, TurnReport
from mjolnir.model.turn_reports import native_key, project_of
from mjolnir.store.ledger.entries import SUMS, WITH_ACCOUNTS

# An agent may stamp a response just after it has ended the turn.
_LATE_MS = 5000


class NotedTurn(NamedTuple):
    session_id: str
    ordinal: int
    native: str
    began: int
    ended: int
    report: TurnReport
    account: Account
    is_fork: bool

    @property
    def key(self) -> str:
        return f"{MANAGED}:{self.session_id}:{self.ordinal}"


def note_turns(
    db: Connection,
    session: SessionRecord,
    conversation: Conversation,
    turns: Sequence[ReportedTurn],
) -> None:
    """In the transaction that stores them, so that neither a crash nor a destroy loses one."""
    state = conversation.state
    is_own = state.native_id and not state.borrowed
    native = native_key(session, state.native_id or "") if is_own else session.id
    query = "SELECT 1 FROM ledger_claims WHERE native = ? AND session_id = ?"
    is_claimed = db.execute(query, (native, session.id)).fetchone()
    if turns or not is_claimed:
        _note_session(db, session, state.borrowed or conversation.last_rewind is not None)
    if not is_claimed:
        db.execute("REPLACE INTO ledger_claims VALUES (?, ?, 0)", (native, session.id))
    for turn in turns:
        row = db.execute(
            "SELECT report FROM ledger_turns WHERE session_id = ? AND ordinal = ?",
            (session.id, turn.ordinal),
        ).fetchone()
        # A stopped agent's last word may leave out what its transcript has already shown.
        reports = filter(None, (turn.report, row and codec.loads(row[0], TurnReport)))
        if report := max(reports, key=lambda each: each.tokens.total, default=None):
            db.execute(
                "REPLACE INTO ledger_turns VALUES (?, ?, ?, ?, ?, ?, 0)",
                (session.id, turn.ordinal, native, turn.began, turn.ended, codec.dumps(report)),
            )


def _note_session(db: Connection, session: SessionRecord, is_borrowed: bool) -> None:
    is_fork = is_borrowed or bool(session.checkpoint and session.checkpoint.borrowed)
    branch = session.start.branch or session.start.new_branch or ""
    facts = (*project_of(session), branch, session.created_at_ms, is_fork)
    db.execute(
        "INSERT INTO ledger_sessions VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) "
        "ON CONFLICT (id) DO UPDATE SET workspace_id = ?2, is_fork = is_fork OR ?7",
        (session.id, session.workspace_id, *facts),
    )


def is_unsettled(db: Connection) -> bool:
    query = (
        "SELECT EXISTS (SELECT 1 FROM ledger_turns WHERE NOT is_settled) "
        "OR EXISTS (SELECT 1 FROM ledger_claims WHERE NOT is_settled)"
    )
    return bool(db.execute(query).fetchone()[0])


def take_unsettled(db: Connection, limit: int) -> list[NotedTurn]:
    """The earliest, which are marked as settled."""
    rows = db.execute(
        "SELECT session_id, ordinal, native, began, ended, report, directory, project, branch, "
        "is_fork FROM ledger_turns CROSS JOIN ledger_sessions ON id = session_id "
        "WHERE NOT is_settled ORDER BY ended LIMIT ?",
        (limit,),
    ).fetchall()
    db.executemany(
        "UPDATE ledger_turns SET is_settled = 1 WHERE session_id = ? AND ordinal = ?",
        (row[:2] for row in rows),
    )
    turns = []
    for session_id, ordinal, native, began, ended, text, *place, is_fork in rows:
        report = codec.loads(text, TurnReport)
        account = Account._make((MANAGED, session_id, None, *place, report.model))
        turns.append(NotedTurn(session_id, ordinal, native, began, ended, report, account, is_fork))
    return turns


def unsettle(db: Connection, changes: Iterable[tuple[int, int]]) -> None:
    """Each change is an account, and the time of the earliest of its entries that changed."""
    db.executemany(
        "UPDATE ledger_turns SET is_settled = 0 "
        "WHERE native = (SELECT native FROM ledger_accounts WHERE id = ?) AND ended >= ?",
        ((account, at - _LATE_MS) for account, at in changes),
    )


def was_in_turn(db: Connection, account: int, at: int) -> bool:
    query = (
        "SELECT 1 FROM ledger_turns WHERE ended >= ?2 - ?3 AND began <= ?2 "
        "AND native = (SELECT native FROM ledger_accounts WHERE id = ?1)"
    )
    return bool(db.execute(query, (account, at, _LATE_MS)).fetchone())


def shown_by_transcripts(db: Connection, turn: NotedTurn) -> Sums:
    row = db.execute(
        f"SELECT {SUMS} FROM ledger_entries {WITH_ACCOUNTS} "
        "WHERE at BETWEEN ? AND ? AND native = ? AND agent != ?",
        (turn.began, turn.ended + _LATE_MS, turn.native, MANAGED),
    ).fetchone()
    return Sums(*(each or 0 for each in row))


def cost_so_far(db: Connection, turn: NotedTurn) -> int:
    """Of the turn's conversation up to its end, without the turn's own entry."""
    cost = "coalesce(sum(input_cost + output_cost + cache_read_cost + cache_write_cost), 0)"
    [(total,)] = db.execute(
        f"SELECT {cost} FROM ledger_entries WHERE key IN ("
        "  SELECT entry.key FROM ledger_turns CROSS JOIN ledger_entries entry"
        "    ON entry.key BETWEEN printf('%s:%s:%d', :managed, session_id, ordinal)"
        "    AND printf('%s:%s:%d/~', :managed, session_id, ordinal)"
        "  WHERE native = :native AND ended < :ended"
        "  UNION ALL SELECT key FROM ledger_accounts"
        "  CROSS JOIN ledger_quarters quarter ON quarter.account = ledger_accounts.id"
        "  CROSS JOIN ledger_entries entry ON entry.account = quarter.account"
        "    AND entry.at BETWEEN quarter.at AND min(quarter.at + :quarter - 1, :ended + :late)"
        "  WHERE native = :native AND agent != :managed)",
        {**turn._asdict(), "managed": MANAGED, "quarter": QUARTER, "late": _LATE_MS},
    )
    return int(total)
