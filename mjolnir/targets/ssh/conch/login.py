"""Logging in with public keys. Conch's own client signs RSA with SHA-1, which sshd refuses."""

from collections.abc import Sequence
from typing import Any

from twisted.conch.error import ConchError
from twisted.conch.ssh.common import NS, getNS
from twisted.conch.ssh.service import SSHService
from twisted.conch.ssh.userauth import MSG_USERAUTH_REQUEST, SSHUserAuthClient

from mjolnir.concurrency import Tasks
from mjolnir.targets.ssh.conch.identities import SshIdentity


class PublicKeyLogin(SSHUserAuthClient):
    transport: Any

    def __init__(
        self,
        user: str,
        then: SSHService,
        identities: Sequence[SshIdentity],
        problems: Sequence[str],
    ) -> None:
        super().__init__(user.encode(), then)
        self._untried = list(identities)
        self._denial = "; ".join([f"Permission denied: no key was accepted for {user}", *problems])
        self.signing = Tasks()

    def serviceStarted(self) -> None:
        # Some hosts, such as those of Tailscale SSH, need no key.
        self.askForAuth(b"none", b"")

    def ssh_USERAUTH_BANNER(self, packet: bytes) -> None:
        """Nobody is there to read it."""

    def ssh_USERAUTH_FAILURE(self, packet: bytes) -> None:
        self._offer_next()

    def ssh_USERAUTH_PK_OK(self, packet: bytes) -> None:
        self.signing.start("signing for an SSH login", self._prove())

    def _offer_next(self) -> None:
        if not self._untried:
            self.transport.give_up(self._denial)
            return
        self._identity = self._untried.pop(0)
        self._algorithm: bytes = getNS(self._identity.blob)[0]
        if self._algorithm == b"ssh-rsa":
            accepted = self.transport.peerExtensions.get(b"server-sig-algs", b"").split(b",")
            self._algorithm = b"rsa-sha2-512" if b"rsa-sha2-512" in accepted else b"rsa-sha2-256"
        self.askForAuth(b"publickey", b"\x00" + NS(self._algorithm) + NS(self._identity.blob))

    async def _prove(self) -> None:
        claim = b"\x01" + NS(self._algorithm) + NS(self._identity.blob)
        request = NS(self.user) + NS(self.instance.name) + NS(b"publickey") + claim
        signed = NS(self.transport.sessionID) + bytes([MSG_USERAUTH_REQUEST]) + request
        try:
            signature = await self._identity.sign(signed, self._algorithm)
        except ConchError:
            self._offer_next()
        else:
            self.askForAuth(b"publickey", claim + NS(signature))
