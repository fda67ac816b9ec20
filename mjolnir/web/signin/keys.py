"""All that is derived from the viewer's signing key."""

import hmac

from attrs import field, frozen

_COOKIE_VERSION = "1"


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

    def cookie_for(self, browser_id: str) -> str:
        signed = f"{_COOKIE_VERSION}.{browser_id}"
        return f"{signed}.{self._derive(f'cookie {signed}')}"

    def browser_of(self, cookie: str) -> str | None:
        """None unless this key signed it."""
        browser_id = cookie.partition(".")[2].partition(".")[0]
        return (
            browser_id
            if cookie.isascii() and is_same(cookie, self.cookie_for(browser_id))
            else None
        )

    def _derive(self, purpose: str) -> str:
        return hmac.digest(self._secret.encode(), purpose.encode(), "sha256")[:16].hex()
