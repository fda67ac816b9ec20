"""A server's certificate, which can change while it listens."""

# mypy: allow-untyped-calls

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from attrs import field, frozen
from cryptography import x509
from OpenSSL import SSL, crypto
from twisted.internet.interfaces import IOpenSSLServerConnectionCreator
from twisted.internet.ssl import CertificateOptions
from twisted.logger import Logger
from zope.interface import implementer

from mjolnir.model.errors import Invalid

_log = Logger()


@frozen
class TlsIdentity:
    context: SSL.Context
    name: str | None
    """The first host that the certificate names outright."""
    expires_at: float


def read_identity(certificate_pem: bytes, key_pem: bytes, source: str) -> TlsIdentity:
    """The certificate may be followed by its chain. `source` names the two, for a refusal."""
    try:
        certificates = x509.load_pem_x509_certificates(certificate_pem)
        leaf, *chain = map(crypto.X509.from_cryptography, certificates)
        # With no passphrase at all, OpenSSL would ask for one at the terminal.
        key = crypto.load_privatekey(crypto.FILETYPE_PEM, key_pem, b"")
        options = CertificateOptions(privateKey=key, certificate=leaf, extraCertChain=chain)
        own = certificates[0]
        return TlsIdentity(options.getContext(), _name(own), own.not_valid_after_utc.timestamp())
    except (ValueError, crypto.Error, SSL.Error) as error:
        raise Invalid(f"{source} are not a PEM certificate and its unencrypted key") from error


def _name(certificate: x509.Certificate) -> str | None:
    names = (
        name
        for extension in certificate.extensions
        if isinstance(extension.value, x509.SubjectAlternativeName)
        for name in extension.value.get_values_for_type(x509.DNSName)
    )
    return next((name for name in names if "*" not in name), None)


class IdentityFiles:
    """Read again whenever they have changed. Until they match again, the last good pair serves."""

    def __init__(self, certificate_file: str, key_file: str) -> None:
        self._files = certificate_file, key_file
        self._seen = self._stamp()
        self._identity = self._read()

    def current(self) -> TlsIdentity:
        if (stamp := self._stamp()) != self._seen:
            self._seen = stamp
            try:
                self._identity = self._read()
            except (OSError, Invalid) as error:
                _log.warn("Keeping the last certificate: {error}", error=str(error))
        return self._identity

    def _stamp(self) -> object:
        try:
            return [(it.st_ino, it.st_size, it.st_ctime_ns) for it in map(os.stat, self._files)]
        except OSError:
            return None

    def _read(self) -> TlsIdentity:
        certificate, key = (Path(file).read_bytes() for file in self._files)
        return read_identity(certificate, key, " and ".join(self._files))


@implementer(IOpenSSLServerConnectionCreator)
@frozen
class RenewableTLS:
    """Asks for the identity at each new connection, and leaves open ones alone."""

    _current: Callable[[], TlsIdentity]

    def serverConnectionForTLS(self, tlsProtocol: Any) -> SSL.Connection:
        return SSL.Connection(self._current().context)


@frozen
class RemoteAddress:
    """Where another device reaches this machine: the name in a URL, and what to listen on."""

    name: str
    hosts: tuple[str, ...]
    tls: RenewableTLS = field(eq=False)
