"""Where the daemon listens."""

import re
from ipaddress import ip_address
from typing import Literal

from attrs import frozen

from mjolnir.config.problems import BadKey
from mjolnir.config.values import LocalPath

_ADDRESS = re.compile(r"(?:\[(.+)\]|([^:]+)):([0-9]{1,5})")


@frozen
class Address:
    """An IP address and a port. Port 0 leaves the choice to the system."""

    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        wrong = ValueError(
            f'must be an IP address and a port, like "127.0.0.1:3765" or "[::1]:3765", not {text!r}'
        )
        match = _ADDRESS.fullmatch(text.strip())
        if match is None or int(match[3]) > 65535:
            raise wrong
        host = match[1] or match[2]
        try:
            return cls(str(ip_address("127.0.0.1" if host == "localhost" else host)), int(match[3]))
        except ValueError:
            raise wrong from None

    @property
    def is_loopback(self) -> bool:
        return ip_address(self.host).is_loopback

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@frozen
class Phone:
    """The control API's network listener."""

    bind: Address
    """By default `127.0.0.1:3765`. Any address but loopback needs a certificate."""
    enabled: bool = True
    """Whether there is a port at all. `mj` works without one."""
    tailscale_detect: bool = True
    """Whether to serve this machine's Tailscale addresses too."""
    tls_cert: LocalPath | None = None
    """A certificate with which to serve HTTPS. It is read again when it changes."""
    tls_key: LocalPath | None = None
    """The certificate's key, which must not be encrypted."""

    def __attrs_post_init__(self) -> None:
        if self.tls_cert and not self.tls_key:
            raise BadKey("tls_key", "is required with tls_cert")
        if self.tls_key and not self.tls_cert:
            raise BadKey("tls_cert", "is required with tls_key")
        if self.enabled and not self.bind.is_loopback and not self.tls_cert:
            raise BadKey("bind", "is not a loopback address, so it needs tls_cert and tls_key")


@frozen
class MonitorSettings:
    bind: Address
    """By default `127.0.0.1:7837`. It must be a loopback address."""
    permission_mode: Literal["ask", "grant-all"] = "ask"
    """With `grant-all`, whatever you have not denied counts as granted."""

    def __attrs_post_init__(self) -> None:
        if not self.bind.is_loopback:
            raise BadKey("bind", "must be a loopback address, since this port has no token")
