"""Connecting to a host with Conch."""

# Most of Conch has no annotations.
# mypy: allow-untyped-calls

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from twisted.conch.error import ConchError
from twisted.internet.defer import CancelledError
from twisted.internet.endpoints import HostnameEndpoint, UNIXClientEndpoint
from twisted.internet.error import ConnectError, ConnectingCancelledError, DNSLookupError
from twisted.internet.interfaces import IStreamClientEndpoint
from twisted.internet.protocol import Factory, Protocol
from twisted.internet.threads import deferToThreadPool

from mjolnir import config
from mjolnir.concurrency import within
from mjolnir.model.errors import Unavailable
from mjolnir.targets.ssh.conch.identities import (
    KeyFiles,
    SshAgent,
    SshIdentity,
    in_order,
    read_key_files,
)
from mjolnir.targets.ssh.conch.known_hosts import KnownHost
from mjolnir.targets.ssh.conch.login import PublicKeyLogin
from mjolnir.targets.ssh.conch.settings import settings_of
from mjolnir.targets.ssh.conch.transport import Channels, HostTransport


class Conch:
    def __init__(
        self, reactor: Any, machine: config.MachineSettings, environ: Mapping[str, str]
    ) -> None:
        self._reactor = reactor
        self._settings = settings_of(machine, environ)

    async def connect(self, lost: Callable[[], None]) -> HostTransport:
        settings, threads = self._settings, self._reactor.getThreadPool()
        known, files = await deferToThreadPool(self._reactor, threads, self._read_files)
        agent = SshAgent()
        try:
            identities = in_order(files, await self._held_by(agent), settings.identities_only)
            login = PublicKeyLogin(settings.user, Channels(), identities, files.problems)
            return await self._log_in(HostTransport(self._reactor, settings, known, login, lost))
        finally:
            if agent.transport is not None:
                agent.transport.loseConnection()

    def _read_files(self) -> tuple[KnownHost, KeyFiles]:
        """For each connection, so that a correction needs no restart."""
        texts = {}
        for path in self._settings.known_hosts_files:
            try:
                texts[path] = Path(path).read_text("utf-8-sig", errors="replace")
            except FileNotFoundError:
                continue
            except OSError as error:
                raise Unavailable(f"{path} cannot be read: {error.strerror}") from error
        known = KnownHost(self._settings.known_as, texts)
        return known, read_key_files(self._settings.identity_files)

    async def _held_by(self, agent: SshAgent) -> list[SshIdentity]:
        if socket := self._settings.agent_socket:
            # A variable that outlived its agent is common, and a key file may do.
            with suppress(ConnectError, ConchError):
                await _connect(UNIXClientEndpoint(self._reactor, socket), agent)
                return await agent.identities()
        return []

    async def _log_in(self, transport: HostTransport) -> HostTransport:
        seconds = self._settings.connect_seconds
        try:
            try:
                await within(seconds, self._reactor, self._dial(transport))
            except TimeoutError:
                raise Unavailable(f"the connection timed out after {seconds} s") from None
            await transport.logged_in()
        except BaseException:
            await transport.close()
            raise
        return transport

    async def _dial(self, transport: HostTransport) -> None:
        endpoint = HostnameEndpoint(self._reactor, self._settings.host, self._settings.port)
        try:
            await _connect(endpoint, transport)
        except (ConnectError, DNSLookupError, ValueError) as error:
            raise Unavailable(str(error)) from error
        await transport.secured()


async def _connect(endpoint: IStreamClientEndpoint, protocol: Protocol) -> None:
    factory = Factory.forProtocol(lambda: protocol)
    factory.noisy = False
    try:
        await endpoint.connect(factory)
    except ConnectingCancelledError:
        raise CancelledError from None
