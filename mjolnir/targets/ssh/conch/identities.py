"""The keys with which a user can log in: those in files, and those that an agent holds."""

# Most of Conch has no annotations.
# mypy: allow-untyped-calls

import struct
from base64 import b64decode
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from attrs import Factory, frozen
from cryptography.exceptions import UnsupportedAlgorithm
from twisted.conch.error import ConchError
from twisted.conch.ssh.agent import AGENTC_SIGN_REQUEST, SSHAgentClient
from twisted.conch.ssh.common import NS, getNS
from twisted.conch.ssh.keys import BadKeyError, EncryptedKeyError, Key
from twisted.internet.protocol import connectionDone
from twisted.python.failure import Failure

_AGENT_FLAGS = {b"rsa-sha2-256": 2, b"rsa-sha2-512": 4}


class SshIdentity(Protocol):
    @property
    def blob(self) -> bytes:
        """The public key."""

    async def sign(self, data: bytes, algorithm: bytes) -> bytes: ...


@frozen
class _FileIdentity:
    blob: bytes
    _key: Key

    async def sign(self, data: bytes, algorithm: bytes) -> bytes:
        return bytes(self._key.sign(data, signatureType=algorithm))


@frozen
class KeyFiles:
    usable: list[SshIdentity] = Factory(list)
    # Public keys whose private half only an agent can use.
    locked: list[bytes] = Factory(list)
    problems: list[str] = Factory(list)


def read_key_files(paths: Iterable[str]) -> KeyFiles:
    """This blocks."""
    files = KeyFiles()
    for path in paths:
        try:
            key = Key.fromString(Path(path).read_bytes())
        except EncryptedKeyError:
            files.problems.append(f"{path} has a passphrase, so it must be in an agent")
        except OSError as error:
            files.problems.append(f"{path}: {error.strerror}")
        except (BadKeyError, UnsupportedAlgorithm, ValueError, IndexError, struct.error):
            files.problems.append(f"{path} is not a key that the conch client can read")
        else:
            if key.isPublic():
                files.locked.append(key.blob())
            else:
                files.usable.append(_FileIdentity(key.blob(), key))
            continue
        with suppress(OSError, ValueError, IndexError):
            files.locked.append(b64decode(Path(f"{path}.pub").read_bytes().split()[1]))
    return files


class SshAgent(SSHAgentClient):
    async def identities(self) -> list[SshIdentity]:
        return [_AgentIdentity(blob, self) for blob, _ in await self.requestIdentities()]

    async def sign(self, blob: bytes, data: bytes, algorithm: bytes) -> bytes:
        """Conch's `signData` sends no flags, which for RSA means SHA-1."""
        if not self.connected:
            raise ConchError("the agent has gone")
        flags = struct.pack(">L", _AGENT_FLAGS.get(algorithm, 0))
        reply = await self.sendRequest(AGENTC_SIGN_REQUEST, NS(blob) + NS(data) + flags)
        return bytes(getNS(reply[1:])[0])

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        self.connected = False
        while self.deferreds:
            self.deferreds.pop().errback(ConchError("the agent has gone"))


@frozen
class _AgentIdentity:
    blob: bytes
    _agent: SshAgent

    async def sign(self, data: bytes, algorithm: bytes) -> bytes:
        return await self._agent.sign(self.blob, data, algorithm)


def in_order(files: KeyFiles, held: list[SshIdentity], only_files: bool) -> list[SshIdentity]:
    """The named keys come first, since a host hangs up after a few wrong ones."""
    named = [identity for identity in held if identity.blob in files.locked]
    chosen: dict[bytes, SshIdentity] = {}
    for identity in (*files.usable, *named, *([] if only_files else held)):
        chosen.setdefault(identity.blob, identity)
    return list(chosen.values())
