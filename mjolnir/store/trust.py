"""The digests of the commands that a person has allowed each repository to run."""

from sqlite3 import Connection

from mjolnir.model.session import Project


def trusted_digests(db: Connection, project: Project) -> set[str]:
    query = "SELECT digest FROM trusted_commands WHERE machine_id = ? AND source = ?"
    return {row[0] for row in db.execute(query, trust_key(project))}


def add_trust(db: Connection, project: Project) -> None:
    assert project.repository is not None
    rows = [(*trust_key(project), digest) for digest in project.repository.digests]
    db.executemany("INSERT INTO trusted_commands VALUES (?, ?, ?)", rows)


def drop_trust(db: Connection, project: Project) -> None:
    query = "DELETE FROM trusted_commands WHERE machine_id = ? AND source = ?"
    db.execute(query, trust_key(project))


def trust_key(project: Project) -> tuple[str, str | None]:
    """A clone and a session in place have the same one, wherever in the repository they work."""
    source = project.repository.source if project.repository else project.origin
    return project.machine_id or "", source
