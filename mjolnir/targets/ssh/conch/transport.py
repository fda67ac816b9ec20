"""One Conch connection: it verifies the host, notices silence, and carries commands."""

# Most of Conch has no annotations.
# mypy: allow-untyped-calls

from collections.abc import Callable
from typing import Any

from twisted.conch.error import ConchError
from twisted.conch.ssh.connection import SSHConnection
from twisted.conch.ssh.service import SSHService
from twisted.conch.ssh.transport import DISCONNECT_KEY_EXCHANGE_FAILED, SSHClientTransport
from twisted.internet.defer import Deferred, fail, succeed
from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import LoopingCall
from twisted.logger import Logger
from twisted.python.failure import Failure

from mjolnir.concurrency import Signal
from mjolnir.model.errors import Unavailable
from mjolnir.targets.ssh.command import RemoteCommand
from mjolnir.targets.ssh.conch.channel import CommandChannel
from mjolnir.targets.ssh.conch.known_hosts import KnownHost
from mjolnir.targets.ssh.conch.login import PublicKeyLogin
from mjolnir.targets.ssh.conch.settings import ConchSettings
from mjolnir.targets.ssh.interfaces import ConnectionFull

# Conch would log every channel. What goes wrong is raised instead.
_SILENT = Logger(observer=lambda event: None)  # type: ignore[arg-type]


class Channels(SSHConnection):
    _log = _SILENT

    def adjustWindow(self, channel: CommandChannel, bytesToAdd: int) -> None:
        """Withholding the window slows one channel, where pausing the socket would stop all."""
        if not channel.is_paused:
            super().adjustWindow(channel, bytesToAdd)


class HostTransport(SSHClientTransport):
    transport: Any
    _log = _SILENT

    def __init__(
        self,
        clock: IReactorTime,
        settings: ConchSettings,
        known: KnownHost,
        login: PublicKeyLogin,
        lost: Callable[[], None],
    ) -> None:
        self.supportedPublicKeys = known.algorithms
        self.supportedKeyExchanges = [
            name for name in self.supportedKeyExchanges if not name.endswith(b"-sha1")
        ]
        self.supportedCiphers = [b"aes256-ctr", b"aes192-ctr", b"aes128-ctr"]
        self.supportedMACs = [b"hmac-sha2-256", b"hmac-sha2-512"]
        self._settings = settings
        self._known = known
        self._login = login
        self._lost = lost
        self._channels: Channels | None = None
        self._keepalive = LoopingCall(self._check_still_answers)
        self._keepalive.clock = clock
        self._silences = 0
        self._problem: str | None = None
        self._has_ended = False
        self._changed = Signal()

    async def secured(self) -> None:
        await self._reach(lambda: self.service)

    async def logged_in(self) -> None:
        await self._reach(lambda: self._channels)

    async def _reach(self, stage: Callable[[], object]) -> None:
        await self._changed.until(lambda: stage() or self._has_ended)
        if self._has_ended:
            raise Unavailable(self._problem or "it closed the connection")

    async def start(self, command: RemoteCommand) -> None:
        await self.logged_in()
        assert self._channels is not None
        channel = CommandChannel(command)
        self._channels.openChannel(channel)
        try:
            await command.started
        except Unavailable:
            if channel.was_refused:
                raise ConnectionFull("it refused to open a session") from None
            raise

    async def close(self) -> None:
        if self.transport is not None:
            self.transport.abortConnection()
            await self._changed.until(lambda: self._has_ended)
        await self._login.signing.stop()

    def give_up(self, problem: str) -> None:
        self._problem = self._problem or problem
        self.transport.abortConnection()

    def connectionMade(self) -> None:
        self.transport.setTcpNoDelay(True)
        super().connectionMade()

    def dataReceived(self, data: bytes) -> None:
        self._silences = 0
        super().dataReceived(data)

    def verifyHostKey(self, hostKey: bytes, fingerprint: bytes) -> Deferred[bool]:
        if objection := self._known.objection(hostKey):
            self.give_up(objection)
            return fail(ConchError(objection))
        return succeed(True)

    def connectionSecure(self) -> None:
        # This is called again whenever the host renews the keys.
        if self.service is None:
            self.requestService(self._login)

    def setService(self, service: SSHService) -> None:
        super().setService(service)
        if isinstance(service, Channels):
            self._channels = service
            self._keepalive.start(self._settings.keepalive_seconds, now=False)
        self._changed.notify()

    def _check_still_answers(self) -> None:
        assert self._channels is not None
        self._silences += 1
        if self._silences > self._settings.keepalives_missed:
            self.give_up("it stopped answering")
            return
        # A refusal is the usual answer, and shows that the host is there.
        asked = self._channels.sendGlobalRequest(b"keepalive@openssh.com", b"", wantReply=True)
        asked.addErrback(Failure.trap, ConchError)

    def sendDisconnect(self, reason: int, desc: bytes) -> None:
        problem = desc.decode(errors="replace")
        if reason == DISCONNECT_KEY_EXCHANGE_FAILED and self.sessionID is None:
            problem = f'no keys could be agreed ({problem}); the "openssh" client has more ciphers'
        self._problem = self._problem or problem
        super().sendDisconnect(reason, desc)

    def receiveError(self, reasonCode: int, description: bytes) -> None:
        self._problem = self._problem or description.decode(errors="replace")

    def connectionLost(self, reason: Failure | None = None) -> None:
        self._has_ended = True
        if self._keepalive.running:
            self._keepalive.stop()
        self._lost()
        super().connectionLost(reason)
        self._changed.notify()
