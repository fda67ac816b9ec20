"""The choice, last made for each profile, of whether its sessions get an oracle."""

from sqlite3 import Connection


def wants_oracle(db: Connection, profile_id: str) -> bool:
    query = "SELECT 1 FROM oracle_profiles WHERE profile_id = ?"
    return bool(db.execute(query, (profile_id,)).fetchone())


def remember_oracle(db: Connection, profile_id: str, wanted: bool) -> None:
    if wanted:
        db.execute("INSERT INTO oracle_profiles VALUES (?)", (profile_id,))
    else:
        db.execute("DELETE FROM oracle_profiles WHERE profile_id = ?", (profile_id,))
