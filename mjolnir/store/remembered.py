"""What is remembered for each profile and host: models, the oracle choice and container sizes."""

from sqlite3 import Connection

from mjolnir.model import codec
from mjolnir.model.offers import Offer

LIFETIME_SECONDS = 24 * 3600


def load_offer(db: Connection, fingerprint: str, model: str | None, now: int) -> Offer | None:
    """For no model, the offer as the agent makes it by default."""
    row = db.execute(
        "SELECT offer FROM offers WHERE fingerprint = ? AND model = ? AND observed_at > ?",
        (fingerprint, model or "", now - LIFETIME_SECONDS),
    ).fetchone()
    return codec.loads(row[0], Offer) if row else None


def save_offer(db: Connection, fingerprint: str, offer: Offer, is_default: bool) -> None:
    db.execute("DELETE FROM offers WHERE observed_at <= ?", (offer.observed_at - LIFETIME_SECONDS,))
    models = [offer.model] if offer.model else []
    for model in [*models, ""] if is_default else models:
        db.execute(
            "REPLACE INTO offers VALUES (?, ?, ?, ?)",
            (fingerprint, model, offer.observed_at, codec.dumps(offer)),
        )


def wants_oracle(db: Connection, profile_id: str) -> bool:
    query = "SELECT 1 FROM oracle_profiles WHERE profile_id = ?"
    return bool(db.execute(query, (profile_id,)).fetchone())


def remember_oracle(db: Connection, profile_id: str, wanted: bool) -> None:
    if wanted:
        db.execute("INSERT INTO oracle_profiles VALUES (?)", (profile_id,))
    else:
        db.execute("DELETE FROM oracle_profiles WHERE profile_id = ?", (profile_id,))


def remembered_size(db: Connection, machine_id: str) -> tuple[float, int] | None:
    query = "SELECT cpus, memory_bytes FROM container_sizes WHERE machine_id = ?"
    row = db.execute(query, (machine_id,)).fetchone()
    return (row[0], row[1]) if row else None


def remember_size(db: Connection, machine_id: str, cpus: float, memory_bytes: int) -> None:
    db.execute("REPLACE INTO container_sizes VALUES (?, ?, ?)", (machine_id, cpus, memory_bytes))
