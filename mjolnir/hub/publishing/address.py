"""Where a hub's stream is, from its URL as people write it. Pure."""

import re
from urllib.parse import urlsplit

from attrs import frozen

from mjolnir.hub.frames import STREAM_PATH
from mjolnir.model.errors import Invalid

_IS_SECURE = {"wss": True, "https": True, "ws": False, "http": False}
_HOST = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?|[0-9a-f:.]+")
_PATH = re.compile(r"[!-~]*")


@frozen
class HubAddress:
    is_secure: bool
    host: str
    port: int
    authority: str
    path: str

    @classmethod
    def parse(cls, url: str) -> "HubAddress":
        """An error never quotes the URL, in which someone may have put the token."""
        wrong = Invalid("the hub's URL must be like wss://hub.example.com or ws://127.0.0.1:7839")
        try:
            parts = urlsplit(url)
            host, port = parts.hostname or "", parts.port
        except ValueError:
            raise wrong from None
        if parts.scheme not in _IS_SECURE or port == 0:
            raise wrong
        if not (_HOST.fullmatch(host) and _PATH.fullmatch(parts.path)):
            raise wrong
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise Invalid("the hub's URL cannot have a user or a query; give the token on its own")
        is_secure = _IS_SECURE[parts.scheme]
        path = parts.path.rstrip("/").removesuffix(STREAM_PATH) + STREAM_PATH
        return cls(is_secure, host, port or (443 if is_secure else 80), parts.netloc, path)
