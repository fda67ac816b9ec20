"""The hub's tokens, and the daemon ids that they have claimed."""

from sqlite3 import Connection
from typing import Literal

from attrs import frozen

from mjolnir.store.rows import Table

Right = Literal["read", "publish"]


@frozen
class HubToken:
    id: str
    digest: str
    label: str
    workspace: str
    created_at: int
    can_read: bool
    can_publish: bool

    @property
    def rights(self) -> list[Right]:
        held: dict[Right, bool] = {"read": self.can_read, "publish": self.can_publish}
        return [right for right in held if held[right]]


@frozen
class DaemonClaim:
    id: str
    proof: str
    token_id: str | None
    label: str | None = None
    left_at: int | None = None

    @property
    def workspace(self) -> str:
        return self.id.partition("/")[0]

    @property
    def daemon_id(self) -> str:
        return self.id.partition("/")[2]


TOKENS = Table("tokens", HubToken)
CLAIMS = Table("claims", DaemonClaim)


def load_access(db: Connection) -> tuple[list[HubToken], list[DaemonClaim]]:
    return TOKENS.select(db, "true"), CLAIMS.select(db, "true")


def add_right(db: Connection, token_id: str, right: Right) -> None:
    TOKENS.update(db, token_id, {f"can_{right}": True})


def put_claim(db: Connection, claim: DaemonClaim) -> None:
    """Unless its token has been revoked meanwhile."""
    if claim.token_id is None or TOKENS.select(db, "id = ?", claim.token_id):
        CLAIMS.delete(db, claim.id)
        CLAIMS.insert(db, claim)
