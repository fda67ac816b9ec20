"""Sessions, their environments and unfinished operations, and queries over all of them."""

from collections.abc import Sequence
from sqlite3 import Connection, Row

from attrs import evolve

from mjolnir.model import codec
from mjolnir.model.conversation import Conversation
from mjolnir.model.errors import Invalid
from mjolnir.model.session import (
    Environment,
    Operation,
    Phase,
    Project,
    SessionRecord,
    StartingPoint,
)
from mjolnir.model.snapshot import Snapshot
from mjolnir.store.conversations import load_conversation
from mjolnir.store.rows import Table
from mjolnir.store.unsent import count_unsent
from mjolnir.store.workspaces import mark_opened

SESSIONS = Table(
    "sessions",
    SessionRecord,
    nested=(
        "project",
        "start",
        "resources",
        "checkpoint",
        "upgrade",
        "options",
        "helper",
        "report",
        "lost_work",
        "before_sync",
        "landed",
        "first_attachments",
    ),
)
ENVIRONMENTS = Table("environments", Environment, nested=("site", "checkout"))
OPERATIONS = Table("operations", Operation, nested=("parameters",))

# What decoding raises for text that is not JSON, or for JSON of another shape.
_UNREADABLE = (ValueError, TypeError, LookupError, AttributeError, Invalid)


def add_session(db: Connection, record: SessionRecord, creation: Operation) -> None:
    SESSIONS.insert(db, record, project_key=record.project.key)
    OPERATIONS.insert(db, creation, session_id=record.id)
    mark_opened(db, record.workspace_id, record.created_at_ms)


def sessions_in(db: Connection, workspace_id: str | None) -> list[Snapshot]:
    return _snapshots(db, "?1 IS NULL OR workspace_id = ?1", workspace_id)


def sessions_with_ids(db: Connection, ids: Sequence[str]) -> list[Snapshot]:
    return _snapshots(db, "id IN (SELECT value FROM json_each(?))", codec.dumps(ids))


def newest_sessions(
    db: Connection, workspace_id: str | None, with_helpers: bool, limit: int | None
) -> dict[str, int]:
    """When each last changed, by its id, the oldest first."""
    query = """
        SELECT id, updated_at_ms FROM sessions
        WHERE (?1 IS NULL OR workspace_id = ?1) AND (?2 OR parent_id IS NULL)
        ORDER BY rowid DESC LIMIT coalesce(?3, -1)
    """
    return dict(reversed(db.execute(query, (workspace_id, with_helpers, limit)).fetchall()))


def sessions_starting_with(db: Connection, prefix: str) -> list[Snapshot]:
    # Ids are hexadecimal, so "g" sorts after every continuation.
    return _snapshots(db, "id >= ?1 AND id < ?1 || 'g'", prefix)


def helpers_of(db: Connection, parent_id: str) -> list[Snapshot]:
    return _snapshots(db, "parent_id = ?", parent_id)


def unfinished_sessions(db: Connection) -> list[tuple[Snapshot, list[Operation]]]:
    """Those that have a worker to follow, an operation to finish or a failure to report."""
    condition = """
        environment_id > '' OR id IN (SELECT session_id FROM operations)
        OR phase = 'failed' OR parent_id > '' AND phase = 'launch-failed'
        OR id IN (SELECT session_id FROM conversations WHERE NOT json_valid(conversation))
    """
    return [(each, _operations(db, each)) for each in _snapshots(db, condition)]


def last_changes(db: Connection) -> list[tuple[str, int, bool]]:
    """Each id, when its record last changed, and whether its transcript may have changed since."""
    query = "SELECT id, updated_at_ms, environment_id NOT NULL FROM sessions"
    return [(row[0], row[1], bool(row[2])) for row in db.execute(query)]


def count_sessions(db: Connection) -> int:
    return int(db.execute("SELECT count(*) FROM sessions").fetchone()[0])


def shares_project(db: Connection, record: SessionRecord) -> bool:
    query = "SELECT 1 FROM sessions WHERE project_key = ? AND id != ? AND phase != ?"
    return bool(db.execute(query, (record.project.key, record.id, Phase.DESTROYING)).fetchone())


def environments_of(db: Connection, owner_id: str) -> list[Environment]:
    return ENVIRONMENTS.select(db, "owner_id = ?", owner_id)


def drop_environments(db: Connection, owner_id: str) -> None:
    db.execute("DELETE FROM environments WHERE owner_id = ?", (owner_id,))


def _snapshots(db: Connection, condition: str, *parameters: object) -> list[Snapshot]:
    return [_snapshot(db, row) for row in SESSIONS.rows(db, condition, *parameters)]


def _snapshot(db: Connection, row: Row) -> Snapshot:
    """One that cannot be read is shown as failed. Its rows are left as they are."""
    record, environment, kept = None, None, count_unsent(db, row["id"])
    try:
        record = SESSIONS.decode(row)
        environment = _environment(db, record.environment_id)
        return Snapshot(record, load_conversation(db, record.id), environment, kept)
    except _UNREADABLE as error:
        checkout = environment and environment.checkout
        files = f" Its files are in {checkout['cwd']}." if checkout else ""
        damage = f"its record in the store cannot be read ({type(error).__name__}).{files}"
    record = record or _plain_record(row)
    phase = Phase.DESTROYING if record.phase is Phase.DESTROYING else Phase.FAILED
    record = evolve(record, phase=phase, error=damage)
    return Snapshot(record, Conversation(), environment, kept, damage=damage)


def _plain_record(row: Row) -> SessionRecord:
    """From the columns that need no decoding."""
    names = ("id", "workspace_id", "title", "profile_id", "harness_kind", "target_id", "bundle_id")
    plain = {name: row[name] for name in (*names, "created_at_ms", "updated_at_ms", "parent_id")}
    return SessionRecord(project=Project(), start=StartingPoint(), phase=Phase.FAILED, **plain)


def _operations(db: Connection, session: Snapshot) -> list[Operation]:
    if session.damage and session.record.phase is not Phase.DESTROYING:
        return []
    return [_operation(row) for row in OPERATIONS.rows(db, "session_id = ?", session.record.id)]


def _operation(row: Row) -> Operation:
    try:
        return OPERATIONS.decode(row)
    except _UNREADABLE:
        # The runner fails an operation of a kind that it does not know.
        return Operation(row["id"], f"unreadable {row['kind']}", {})


def _environment(db: Connection, environment_id: str | None) -> Environment | None:
    return ENVIRONMENTS.select(db, "id = ?", environment_id)[0] if environment_id else None


def session_with_conversation(db: Connection, native_key: str) -> str | None:
    """A claim outlives its session, whose conversation is then free again."""
    row = db.execute(
        "SELECT id FROM ledger_claims JOIN sessions ON id = session_id WHERE native = ?",
        (native_key,),
    ).fetchone()
    return row[0] if row else None


def mark_published(db: Connection, session_id: str, checkpoint_file: str) -> None:
    db.execute("INSERT INTO published_checkpoints VALUES (?, ?)", (session_id, checkpoint_file))


def is_published(db: Connection, session_id: str) -> bool:
    query = """
        SELECT 1 FROM published_checkpoints JOIN sessions ON id = session_id
        WHERE id = ? AND file = json_extract(checkpoint, '$.file')
    """
    return bool(db.execute(query, (session_id,)).fetchone())


def published_and_suspended(db: Connection) -> list[tuple[str, int]]:
    """Each id with the time of its last change, the oldest first."""
    query = """
        SELECT id, updated_at_ms FROM published_checkpoints JOIN sessions ON id = session_id
        WHERE phase = 'suspended' AND file = json_extract(checkpoint, '$.file')
        ORDER BY updated_at_ms
    """
    return [(session_id, at_ms) for session_id, at_ms in db.execute(query)]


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
