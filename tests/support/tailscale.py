"""A stand-in for the `tailscale` command, and a certificate authority for it to answer from."""

import json
import shlex
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

DOMAIN = "desk.tail1234.ts.net"
# On loopback, and not where the viewer itself listens.
ADDRESS = "127.0.0.2"

_COMMAND = f"""
[ "$TAILSCALE_BE_CLI" = 1 ] || {{ echo "the app would open its window" >&2; exit 2; }}
case "$*" in
"status --json --peers=false") cat status.json ;;
"cert --cert-file=- --key-file=- {DOMAIN}") cat cert.pem key.pem ;;
*) echo "unexpected arguments: $*" >&2; exit 2 ;;
esac
"""


def status_json(**changes):
    connected = {
        "BackendState": "Running",
        "TUN": True,
        "TailscaleIPs": [ADDRESS],
        "Self": {"DNSName": f"{DOMAIN}."},
        "CurrentTailnet": {"MagicDNSEnabled": True},
        "CertDomains": [DOMAIN],
    }
    return json.dumps(connected | changes)


class Authority:
    """A root and an intermediate, so that a server which leaves out its chain is not trusted."""

    def __init__(self, directory):
        self.root_file = directory / "root.pem"
        root = _certify("root", None, _authority())
        self._issuer = _certify("intermediate", root, _authority())
        self.root_file.write_bytes(root[0].public_bytes(Encoding.PEM))
        self.trust = ssl.create_default_context(cafile=self.root_file)

    def issue(self, directory, address=ADDRESS, name=DOMAIN):
        """Write cert.pem and key.pem. Gives the certificate as a client sees it."""
        names = [x509.DNSName(name), x509.IPAddress(ip_address(address))]
        leaf, key = _certify(DOMAIN, self._issuer, [(x509.SubjectAlternativeName(names), False)])
        chain = [each.public_bytes(Encoding.PEM) for each in (leaf, self._issuer[0])]
        (directory / "cert.pem").write_bytes(b"".join(chain))
        secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        (directory / "key.pem").write_bytes(secret)
        return leaf.public_bytes(Encoding.DER)


class Tailscale:
    """Put `directory` on the PATH. It prints the status and the certificate that lie there."""

    def __init__(self, directory):
        self.directory = directory
        self.authority = Authority(directory)
        command = directory / "tailscale"
        command.write_text(f"#!/bin/sh\ncd {shlex.quote(str(directory))}{_COMMAND}")
        command.chmod(0o755)

    def report(self, **changes):
        (self.directory / "status.json").write_text(status_json(**changes))

    def renew(self, address=ADDRESS):
        return self.authority.issue(self.directory, address)


def _authority():
    signs_certificates = x509.KeyUsage(*[False] * 5, True, True, False, False)
    return [(x509.BasicConstraints(ca=True, path_length=None), True), (signs_certificates, True)]


def _certify(name, issuer, extensions):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    signer, signing_key = (issuer[0].subject, issuer[1]) if issuer else (subject, key)
    builder = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(signer)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=90))
    )
    identifiers = [
        (x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False),
        (x509.AuthorityKeyIdentifier.from_issuer_public_key(signing_key.public_key()), False),
    ]
    for extension, is_critical in [*extensions, *identifiers]:
        builder = builder.add_extension(extension, is_critical)
    return builder.sign(signing_key, hashes.SHA256()), key
