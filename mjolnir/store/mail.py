"""Mail that has yet to be delivered to a session."""

from sqlite3 import Connection

from mjolnir.model.mail import Mail
from mjolnir.store.rows import Table

MAILS = Table("letters", Mail)


def recipients(db: Connection) -> list[str]:
    return [row[0] for row in db.execute("SELECT DISTINCT session_id FROM letters")]
