"""Where a push may be sent. A subscriber names the place, so it must not be one of ours. Pure."""

import re
from collections.abc import Collection, Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from mjolnir.config.features import is_http_url
from mjolnir.model.errors import Invalid

_ENDPOINT = re.compile(r"[!-\[\]-~]{1,2048}")
# Its last label starts with a letter, which rules out the old ways of writing an IPv4 address.
_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)+[a-z][a-z0-9-]{0,62}")
_LOCAL_SUFFIXES = (".localhost", ".local", ".internal", ".home.arpa")
_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")


def check_endpoint(endpoint: str, allowed_hosts: Collection[str]) -> bool:
    """Returns whether the operator has allowed its host, whose addresses then need no check."""
    if not (_ENDPOINT.fullmatch(endpoint) and is_http_url(endpoint)):
        raise Invalid("the endpoint must be an HTTPS URL of at most 2048 characters")
    parts = urlsplit(endpoint)
    host = (parts.hostname or "").removesuffix(".")
    if "@" in parts.netloc:
        raise Invalid("the endpoint cannot hold a user name or a password")
    if host in (each.lower().strip("[]") for each in allowed_hosts):
        return True
    if parts.scheme != "https":
        raise Invalid("the endpoint must use HTTPS, unless the operator allows its host")
    try:
        is_usable = is_public(ip_address(host))
    except ValueError:
        is_usable = bool(_NAME.fullmatch(host)) and not host.endswith(_LOCAL_SUFFIXES)
    if not is_usable:
        raise _not_public()
    return False


def check_addresses(addresses: Iterable[str]) -> None:
    """For what an endpoint's name resolves to."""
    if not all(is_public(ip_address(each)) for each in addresses):
        raise _not_public()


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return is_public(IPv4Address(address.packed[-4:]))
        if address not in _UNICAST or address.sixtofour or address.teredo:
            return False
    return address.is_global and not address.is_multicast


def _not_public() -> Invalid:
    return Invalid("the endpoint must be at a public address, unless the operator allows its host")
