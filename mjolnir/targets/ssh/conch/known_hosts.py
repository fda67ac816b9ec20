"""OpenSSH's known_hosts format. Conch's own reader misses ports, wildcards and revocations."""

import hashlib
import hmac
from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import suppress
from fnmatch import fnmatchcase

from twisted.conch.ssh.common import NS

# The algorithms for each type of key, best first.
_ALGORITHMS = {
    b"ssh-ed25519": [b"ssh-ed25519"],
    b"ecdsa-sha2-nistp256": [b"ecdsa-sha2-nistp256"],
    b"ecdsa-sha2-nistp384": [b"ecdsa-sha2-nistp384"],
    b"ecdsa-sha2-nistp521": [b"ecdsa-sha2-nistp521"],
    b"ssh-rsa": [b"rsa-sha2-512", b"rsa-sha2-256"],
}


class KnownHost:
    """What some files, given by path, say of one host."""

    def __init__(self, name: str, files: Mapping[str, str]) -> None:
        self._name = name
        self._trusted: dict[bytes, str] = {}
        self._revoked: set[bytes] = set()
        self._has_authority = False
        for path, text in files.items():
            for number, line in enumerate(text.split("\n"), 1):
                # As for ssh, a line that makes no sense says nothing.
                with suppress(ValueError):
                    self._read(line.split(), f"{path}:{number}")

    def _read(self, fields: list[str], where: str) -> None:
        marker = fields.pop(0) if fields and fields[0].startswith("@") else None
        hosts, _, key, *_ = fields
        if hosts.startswith("#") or not _matches(hosts, self._name):
            return
        if marker is None:
            self._trusted[b64decode(key)] = where
        elif marker == "@revoked":
            self._revoked.add(b64decode(key))
        elif marker == "@cert-authority":
            self._has_authority = True

    @property
    def algorithms(self) -> list[bytes]:
        """Those of its known keys come first, so that the host shows one of them."""
        kinds = sorted(
            _ALGORITHMS, key=lambda kind: not any(key.startswith(NS(kind)) for key in self._trusted)
        )
        return [algorithm for kind in kinds for algorithm in _ALGORITHMS[kind]]

    def objection(self, key: bytes) -> str | None:
        if key in self._revoked:
            return "its host key is revoked"
        if key in self._trusted:
            return None
        if self._trusted:
            return f"its host key has changed from that in {next(iter(self._trusted.values()))}"
        fingerprint = b64encode(hashlib.sha256(key).digest()).decode().rstrip("=")
        caveat = " (the conch client cannot use @cert-authority)" if self._has_authority else ""
        return (
            f"its host key is not known{caveat}; "
            f"verify SHA256:{fingerprint} and add it to known_hosts as {self._name}"
        )


def _matches(hosts: str, name: str) -> bool:
    if hosts.startswith("|1|"):
        salt, digest = map(b64decode, hosts[3:].split("|"))
        return hmac.digest(salt, name.encode(), "sha1") == digest
    # Brackets surround a host that has a port. Only `*` and `?` are wild.
    patterns = hosts.lower().replace("[", "[[]").split(",")
    matching = [pattern for pattern in patterns if fnmatchcase(name, pattern.removeprefix("!"))]
    return bool(matching) and not any(pattern.startswith("!") for pattern in matching)
