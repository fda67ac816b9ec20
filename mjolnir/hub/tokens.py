"""Who may use the hub, in which workspace, and under which daemon id."""

import hashlib
import secrets
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from attrs import evolve
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import Tasks, uninterrupted
from mjolnir.hub.frames import LONGEST_LABEL, Hello
from mjolnir.locations import IDENTIFIER, IDENTIFIER_RULE
from mjolnir.model.errors import Conflict, Invalid, NotFound
from mjolnir.notify.notices import one_line
from mjolnir.store.database import Database
from mjolnir.store.hub.tokens import (
    TOKENS,
    DaemonClaim,
    HubToken,
    Right,
    add_right,
    load_access,
    put_claim,
)

DEFAULT_WORKSPACE = "default"
MOST_CLAIMS = 10_000


def check_workspace(name: str) -> None:
    if not IDENTIFIER.match(name):
        raise Invalid(f"a workspace's name must be {IDENTIFIER_RULE}")


class HubTokens:
    """All are in memory, so no request waits for the disk to be let in or turned away."""

    def __init__(self, clock: IReactorTime, database: Database) -> None:
        self._clock = clock
        self._database = database
        self._by_digest: dict[str, HubToken] = {}
        self._claims: dict[str, dict[str, DaemonClaim]] = {}
        self._watchers: dict[Callable[[], None], HubToken] = {}
        self._tasks = Tasks()

    def start(self) -> None:
        tokens, claims = self._database.read_at_startup(load_access)
        self._by_digest = {token.digest: token for token in tokens}
        for claim in claims:
            self._claims.setdefault(claim.workspace, {})[claim.id] = claim
            if claim.label is not None and claim.left_at is None:
                # It was connected when the last hub ended.
                self._keep(evolve(claim, left_at=int(self._clock.seconds())))

    async def stop(self) -> None:
        await self._tasks.stop()

    @property
    def all(self) -> Collection[HubToken]:
        return self._by_digest.values()

    @property
    def workspaces(self) -> Collection[str]:
        """Those to which a daemon has published."""
        return self._claims.keys()

    def claims_in(self, workspace: str) -> Collection[DaemonClaim]:
        return self._claims.get(workspace, {}).values()

    def find(self, secret: str) -> HubToken | None:
        return self._by_digest.get(_digest(secret.strip()))

    async def issue(
        self, label: str, workspace: str, rights: Collection[Right]
    ) -> tuple[str, HubToken]:
        """The secret is not kept. With no `rights`, the token takes the first that it uses."""
        check_workspace(workspace)
        secret, now = f"mjh_{secrets.token_urlsafe(32)}", int(self._clock.seconds())
        label = one_line(label, LONGEST_LABEL)
        token = HubToken(
            secrets.token_hex(4),
            _digest(secret),
            label,
            workspace,
            now,
            "read" in rights,
            "publish" in rights,
        )
        await uninterrupted(self._add(token))
        return secret, token

    def allows(self, token: HubToken, right: Right) -> bool:
        if token.rights:
            return right in token.rights
        decided = evolve(token, can_read=right == "read", can_publish=right == "publish")
        self._by_digest[token.digest] = decided
        self._tasks.start("Storing a token's right", self._store_right(token, right))
        return True

    async def revoke(self, token_id: str) -> None:
        token = next((each for each in self.all if each.id == token_id), None)
        if token is None:
            raise NotFound(f"there is no token {token_id!r}")
        await uninterrupted(self._remove(token))

    @contextmanager
    def watching(self, token: HubToken, revoked: Callable[[], None]) -> Iterator[None]:
        self._watchers[revoked] = token
        try:
            yield
        finally:
            del self._watchers[revoked]

    def claim(self, workspace: str, token: HubToken | None, hello: Hello) -> bool:
        """Returns whether the id is new. Raises `Conflict` if it is another daemon's.

        An id belongs to the first key that comes with it or, with no key, to the first token.
        """
        proof = _digest(hello.daemon_key or (token.digest if token else ""))
        claim = DaemonClaim(f"{workspace}/{hello.daemon_id}", proof, token.id if token else None)
        claims = self._claims.setdefault(workspace, {})
        before = claims.get(claim.id)
        if before is None and len(claims) >= MOST_CLAIMS:
            raise Conflict(f"the workspace already knows {MOST_CLAIMS} daemons")
        if before is not None and before.proof != proof:
            raise Conflict("the daemon id belongs to another daemon")
        self._keep(claim)
        return before is None

    @contextmanager
    def connected(self, workspace: str, hello: Hello) -> Iterator[None]:
        """Records a daemon's label, and when it leaves, unless its claim has been revoked."""

        def note(left_at: int | None) -> None:
            if claim := self._claims[workspace].get(f"{workspace}/{hello.daemon_id}"):
                self._keep(evolve(claim, label=hello.daemon_label, left_at=left_at))

        note(None)
        try:
            yield
        finally:
            note(int(self._clock.seconds()))

    def _keep(self, claim: DaemonClaim) -> None:
        claims = self._claims[claim.workspace]
        if claims.get(claim.id) != claim:
            claims[claim.id] = claim
            self._tasks.start("Storing a daemon's id", self._store(claim))

    async def _store(self, claim: DaemonClaim) -> None:
        await self._database.write(put_claim, claim)

    async def _store_right(self, token: HubToken, right: Right) -> None:
        await self._database.write(add_right, token.id, right)

    async def _add(self, token: HubToken) -> None:
        await self._database.write(lambda db: TOKENS.insert(db, token))
        self._by_digest[token.digest] = token

    async def _remove(self, token: HubToken) -> None:
        await self._database.write(TOKENS.delete, token.id)
        self._by_digest.pop(token.digest, None)
        claims = self.claims_in(token.workspace)
        self._claims[token.workspace] = {c.id: c for c in claims if c.token_id != token.id}
        for revoked in [each for each, held in self._watchers.items() if held.id == token.id]:
            revoked()


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
