"""Which proxy a request goes through, by `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`. Pure."""

from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import unquote_to_bytes, urlsplit

from attrs import field, frozen

VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")

_THIS_MACHINE = "localhost,127.0.0.0/8,::1"


class UnusableProxy(OSError):
    """Its message never quotes the variable, which may hold a password."""


@frozen
class Proxy:
    host: str
    port: int
    headers: Mapping[str, str] = field(repr=False)

    def __str__(self) -> str:
        return f"the proxy at {authority(self.host, self.port)}"


def authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def proxy_for(environ: Mapping[str, str], is_secure: bool, host: str, port: int) -> Proxy | None:
    """A variable in lower case comes before one in upper case, as it does for curl."""

    def read(name: str) -> str:
        return environ.get(name.lower(), environ.get(name, "")).strip()

    name = "HTTPS_PROXY" if is_secure else "HTTP_PROXY"
    exempt = f"{_THIS_MACHINE},{read('NO_PROXY')}".lower().replace(",", " ").split()
    if not read(name) or any(_covers(each, host.lower().rstrip("."), port) for each in exempt):
        return None
    return _parse(name, read(name))


def _covers(entry: str, host: str, port: int) -> bool:
    if entry == "*":
        return True
    if entry.count(":") == 1 or "]:" in entry:
        entry = entry.removesuffix(f":{port}")
    try:
        address = ip_address(host)
    except ValueError:
        return f".{host}".endswith(f".{entry.strip('*.')}")
    with suppress(ValueError):
        return address in ip_network(entry.strip("[]"), strict=False)
    return False


def _parse(name: str, url: str) -> Proxy:
    wrong = UnusableProxy(f"{name} must be like http://proxy.example.com:3128")
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        port = parts.port or 80
    except ValueError:
        raise wrong from None
    if parts.scheme != "http" or not parts.hostname or "@" in parts.path + parts.fragment:
        raise wrong
    if parts.username is None:
        return Proxy(parts.hostname, port, {})
    login = b64encode(unquote_to_bytes(f"{parts.username}:{parts.password or ''}")).decode()
    return Proxy(parts.hostname, port, {"Proxy-Authorization": f"Basic {login}"})
