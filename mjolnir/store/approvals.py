"""The rules that a person has approved for good, for one kind of agent in one project."""

from collections.abc import Iterable
from sqlite3 import Connection

from mjolnir.model.session import SessionRecord


def add_approvals(db: Connection, session: SessionRecord, rules: Iterable[str]) -> None:
    rows = [(session.project.key, session.harness_kind, rule) for rule in rules]
    db.executemany("INSERT INTO approvals VALUES (?, ?, ?)", rows)


def approvals_of(db: Connection, session: SessionRecord) -> list[str]:
    query = "SELECT rule FROM approvals WHERE project_key = ? AND harness_kind = ? ORDER BY rowid"
    return [row[0] for row in db.execute(query, (session.project.key, session.harness_kind))]


def drop_approval(db: Connection, session: SessionRecord, rule: str) -> bool:
    query = "DELETE FROM approvals WHERE project_key = ? AND harness_kind = ? AND rule = ?"
    return db.execute(query, (session.project.key, session.harness_kind, rule)).rowcount > 0
