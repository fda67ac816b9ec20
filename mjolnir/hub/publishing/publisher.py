"""Whether this daemon publishes, and where: changed while it runs, and kept when it stops."""

import hashlib
import secrets
import uuid
from collections.abc import Callable
from typing import TYPE_CHECKING

from attrs import evolve, frozen
from twisted.internet.defer import DeferredLock
from twisted.logger import Logger

from mjolnir.concurrency import Tasks, uninterrupted
from mjolnir.hub import frames
from mjolnir.model.errors import Invalid, Unavailable
from mjolnir.store.database import Database
from mjolnir.store.publishing import HubDestination, Publishing, load_publishing, save_publishing

if TYPE_CHECKING:
    from mjolnir.hub.publishing.reconnector import HubReconnector

_LONGEST_TOKEN = 1024

_log = Logger()


@frozen
class PublishStatus:
    enabled: bool
    url: str | None = None
    state: str | None = None
    daemonId: str | None = None
    daemonLabel: str | None = None
    error: str | None = None


class Publisher:
    """`seed` is what the environment proposes. It holds until a change is made while it is set.

    `dial` is given a destination and the hello to say there.
    """

    def __init__(
        self,
        database: Database,
        hostname: str,
        seed: HubDestination | None,
        dial: Callable[[HubDestination, str], "HubReconnector"],
    ) -> None:
        self._database = database
        self._hostname = hostname
        self._seed = seed
        proposal = f"{seed.url} {seed.token}".encode(errors="replace") if seed else None
        self._seed_digest = hashlib.sha256(proposal).hexdigest() if proposal else ""
        self._dial = dial
        self._stored = Publishing(str(uuid.uuid4()), secrets.token_hex(32))
        self._current: tuple[HubDestination, HubReconnector] | None = None
        self._changing = DeferredLock()
        self._is_stopped = False
        self._tasks = Tasks()

    def start(self) -> None:
        self._stored = self._database.read_at_startup(load_publishing) or self._stored
        self._tasks.start("Starting to publish", self._resume())

    async def stop(self) -> None:
        await self._tasks.stop()
        async with self._changing:
            self._is_stopped = True
            await self._switch(None)

    async def status(self) -> PublishStatus:
        async with self._changing:
            if self._current is None:
                return PublishStatus(False)
            to, reconnector = self._current
            label, daemon_id = to.label or self._hostname, self._stored.daemon_id
            return PublishStatus(
                True, to.url, reconnector.state, daemon_id, label, reconnector.error
            )

    async def configure(self, to: HubDestination | None) -> None:
        await uninterrupted(self._change(to, destination=to, seed=self._seed_digest))

    async def _resume(self) -> None:
        is_seeded = self._seed is not None and self._seed_digest != self._stored.seed
        if to := self._seed if is_seeded else self._stored.destination:
            try:
                await self._change(to, self._stored.destination, self._stored.seed)
            except Invalid as error:
                _log.warn("Not publishing to a hub: {error}", error=str(error))

    async def _change(
        self, to: HubDestination | None, destination: HubDestination | None, seed: str
    ) -> None:
        """The last two are stored. So is the daemon's id, before any hub has heard it."""
        async with self._changing:
            if self._is_stopped:
                raise Unavailable("the daemon is shutting down")
            is_same = to == (self._current[0] if self._current else None)
            wanted = None if to is None or is_same else (to, self._dial(to, self._hello(to)))
            stored = evolve(self._stored, destination=destination, seed=seed)
            await self._database.write(save_publishing, stored)
            self._stored = stored
            if not is_same:
                await self._switch(wanted)

    async def _switch(self, wanted: "tuple[HubDestination, HubReconnector] | None") -> None:
        if self._current is not None:
            await self._current[1].stop()
        self._current = wanted
        if wanted is not None:
            wanted[1].start()

    def _hello(self, to: HubDestination) -> str:
        if len(to.token) > _LONGEST_TOKEN or not (to.token.isascii() and to.token.isprintable()):
            raise Invalid(f"the token must be at most {_LONGEST_TOKEN} printable ASCII characters")
        if len(to.label) > frames.LONGEST_LABEL:
            raise Invalid(f"the label must be at most {frames.LONGEST_LABEL} characters")
        return frames.write(
            "hello",
            protocol_version=frames.VERSION,
            role="daemon",
            token=to.token,
            daemon_id=self._stored.daemon_id,
            daemon_label=to.label or self._hostname,
            daemon_key=self._stored.daemon_key,
        )
