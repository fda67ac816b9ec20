"""The container size that was last chosen to be each host's default."""

from sqlite3 import Connection


def remembered_size(db: Connection, machine_id: str) -> tuple[float, int] | None:
    query = "SELECT cpus, memory_bytes FROM container_sizes WHERE machine_id = ?"
    row = db.execute(query, (machine_id,)).fetchone()
    return (row[0], row[1]) if row else None


def remember_size(db: Connection, machine_id: str, cpus: float, memory_bytes: int) -> None:
    db.execute("REPLACE INTO container_sizes VALUES (?, ?, ?)", (machine_id, cpus, memory_bytes))
