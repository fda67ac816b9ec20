"""What a backup holds. The daemon writes one, and `mj restore` unpacks it."""

from attrs import frozen

FORMAT, VERSION = "mjolnir-backup", 1
MANIFEST = "manifest.json"
STORE, WIKI = "mjolnir.sqlite3", "mjolnir-wiki.sqlite3"
# Named as in the data directory. A store that is in place has all that comes before it.
PARTS = ("projects", "sessions", WIKI, STORE)


@frozen
class Shortfall:
    """Work that the backup lacks. It is no failure that a session was busy."""

    session_id: str
    lacking: str
    reason: str
    is_failure: bool


@frozen
class BackupManifest:
    format: str
    version: int
    created_at_ms: int
    sessions: int
    shortfalls: tuple[Shortfall, ...]
