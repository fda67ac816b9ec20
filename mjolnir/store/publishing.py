"""This daemon's id, and the hub that it publishes to."""

from sqlite3 import Connection

from attrs import field, frozen

from mjolnir.store.rows import Table


@frozen
class HubDestination:
    url: str
    token: str = field(default="", repr=False)
    label: str = ""
    ca: str = ""


@frozen
class Publishing:
    daemon_id: str
    daemon_key: str = field(repr=False)
    destination: HubDestination | None = None
    seed: str = ""


_TABLE = Table("publishing", Publishing, nested=("destination",))


def load_publishing(db: Connection) -> Publishing | None:
    return next(iter(_TABLE.select(db, "true")), None)


def save_publishing(db: Connection, publishing: Publishing) -> None:
    db.execute("DELETE FROM publishing")
    _TABLE.insert(db, publishing)
