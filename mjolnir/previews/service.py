"""Giving each of a session's ports an address when it is first listed, and revoking those."""

import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, Protocol

from twisted.internet.defer import DeferredLock
from twisted.logger import Logger

from mjolnir.concurrency import Signal, Tasks, uninterrupted
from mjolnir.model.errors import Refusal
from mjolnir.previews.listeners import PreviewListeners
from mjolnir.protocol.tunnel import MOST_PORTS, Channel
from mjolnir.sessions.environments.tunnels import Tunnels
from mjolnir.sessions.extensions import Extension
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.shapes.ports import PortView
from mjolnir.store.database import Database
from mjolnir.store.previews import Preview, drop_previews, load_previews, save_preview
from mjolnir.web.tls import RemoteAddress

_log = Logger()


class Outside(Protocol):
    """How other devices reach this machine."""

    remote_changed: Signal

    @property
    def remote_address(self) -> RemoteAddress | None: ...


class Previews(Extension):
    def __init__(
        self,
        reactor: Any,
        database: Database,
        registry: Registry,
        tunnels: Tunnels,
        outside: Outside,
    ) -> None:
        self._reactor = reactor
        self._database = database
        self._registry = registry
        self._tunnels = tunnels
        self._outside = outside
        self._open: dict[tuple[str, int], PreviewListeners] = {}
        self._stored: set[Preview] = set()
        self._changing = DeferredLock()
        self._tasks = Tasks()

    def start(self) -> None:
        self._stored = set(self._database.read_at_startup(load_previews))
        for preview in self._stored:
            self._add(preview)
        self._tasks.start("serving previews", self._keep_listening())

    async def stop(self) -> None:
        await self._tasks.stop()
        async with self._changing:
            while self._open:
                await self._open.popitem()[1].close()

    async def of(self, session: Session) -> list[PortView]:
        """A port keeps its address while nothing listens, so that a page outlasts its server."""
        found = (await self._tunnels.ports(session))[:MOST_PORTS]
        served = await uninterrupted(self._serve(session, [each.port for each in found]))
        return [
            PortView(each.port, listeners.url, listeners.local_url, each.program)
            for each, listeners in zip(found, served, strict=False)
        ]

    async def revoke(self, session_id: str | None = None) -> None:
        """That session's addresses, or else all."""
        async with self._changing:
            await uninterrupted(self._drop([k for k in self._open if session_id in (None, k[0])]))

    async def suspending(self, session: Session) -> None:
        await self.revoke(session.id)

    async def destroying(self, session: Session) -> None:
        await self.revoke(session.id)

    async def _serve(self, session: Session, ports: Sequence[int]) -> list[PreviewListeners]:
        async with self._changing:
            if not session.record.phase.is_live:
                return []
            unused = [key for key in self._open if key[0] == session.id and key[1] not in ports]
            await self._drop(unused[: max(0, len(unused) + len(ports) - MOST_PORTS)])
            for port in ports:
                if (session.id, port) not in self._open:
                    self._add(Preview(session.id, port, secrets.token_hex(16)))
                await self._listen(self._open[session.id, port])
            return [self._open[session.id, port] for port in ports]

    async def _keep_listening(self) -> None:
        while True:
            remote = self._outside.remote_address
            async with self._changing:
                for listeners in self._open.values():
                    try:
                        await self._listen(listeners)
                    except Refusal as refusal:
                        _log.warn("A preview is not served: {why}", why=str(refusal))
            if remote == self._outside.remote_address:
                await self._outside.remote_changed.wait()

    def _add(self, preview: Preview) -> None:
        key = preview.session_id, preview.port
        self._open[key] = PreviewListeners(self._reactor, preview, partial(self._connect, *key))

    async def _listen(self, listeners: PreviewListeners) -> None:
        before = listeners.preview
        await listeners.listen(self._outside.remote_address)
        if listeners.preview not in self._stored:
            await self._database.write(save_preview, listeners.preview)
            self._stored = self._stored - {before} | {listeners.preview}

    async def _drop(self, keys: Sequence[tuple[str, int]]) -> None:
        if keys:
            await self._database.write(drop_previews, keys)
        for key in keys:
            listeners = self._open.pop(key)
            self._stored.discard(listeners.preview)
            await listeners.close()

    @asynccontextmanager
    async def _connect(self, session_id: str, port: int) -> AsyncIterator[Channel]:
        async with self._tunnels.connect(await self._registry.find(session_id), port) as channel:
            yield channel
