"""All that is derived from the viewer's signing key."""

import hmac
from enum import StrEnum

from attrs import field, frozen


class Credential(StrEnum):
    """The kinds of secret that name a signed-in browser. Each begins with its value."""

    # A cookie that the host's other ports are sent too. It works only from the browser's address.
    BOUND_COOKIE = "1"
    # A cookie that no other server is sent.
    COOKIE = "2"
    # Kept by the viewer's page, in storage that no other port can read.
    PAGE_KEY = "3"


def is_same(given: str, secret: str) -> bool:
    """In constant time, whatever characters were given."""
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


@frozen
class SigningKey:
    _secret: str = field(repr=False)

    @property
    def id(self) -> str:
        return self._derive("id")

    @property
    def link_token(self) -> str:
        return self._derive("link")

    @property
    def private_host(self) -> str:
        """A name for loopback that nobody can guess, so no other server shares its cookies."""
        return f"mj-{self._derive('host')[:20]}.localhost"

    def sign(self, kind: Credential, browser_id: str) -> str:
        signed = f"{kind}.{browser_id}"
        return f"{signed}.{self._derive(f'cookie {signed}')}"

    def browser_of(self, kind: Credential, secret: str) -> str | None:
        """None unless this key signed it."""
        browser_id = secret.partition(".")[2].partition(".")[0]
        is_signed = secret.isascii() and is_same(secret, self.sign(kind, browser_id))
        return browser_id if is_signed else None

    def _derive(self, purpose: str) -> str:
        return hmac.digest(self._secret.encode(), purpose.encode(), "sha256")[:16].hex()
