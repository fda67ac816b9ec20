"""Exchanging a hub's enrolment link for a token."""

import http.client
import json
import os
import re
import ssl
from contextlib import closing
from urllib.parse import SplitResult, urlsplit

from mjolnir.cli.display.output import Failure, one_line
from mjolnir.proxies import proxy_for

_LINK = re.compile(r"(https?://[^\s?#@]+)/enroll/([^/\s?#]+)/?", re.IGNORECASE)
_PATIENCE_SECONDS = 30
_LONGEST_ANSWER = 2**16


def redeem(link: str, label: str, ca: str) -> tuple[str, str]:
    """The hub's WebSocket URL, and the token. `ca` is as the daemon will use it."""
    if not (match := _LINK.fullmatch(link.strip())):
        raise Failure(
            "the link must be like https://hub.example.com/enroll/XXXX-XXXX; "
            "`mj hub invite` on the hub's machine makes one"
        )
    base, code = match.groups()
    try:
        parts = urlsplit(base)
        status, answer = _post(parts, json.dumps({"code": code, "label": label}), ca)
    except ssl.SSLCertVerificationError as error:
        raise Failure(
            f"the hub's certificate is not trusted: {error.verify_message}. "
            "If it is from your own authority, name that with --ca"
        ) from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise Failure(f"cannot reach {base}: {error}") from None
    return "ws" + parts.geturl().removeprefix("http"), _token_in(status, answer)


def _post(hub: SplitResult, body: str, ca: str) -> tuple[int, bytes]:
    is_secure, host = hub.scheme == "https", hub.hostname or ""
    port = hub.port or (443 if is_secure else 80)
    proxy = proxy_for(os.environ, is_secure, host, port)
    connection = _connection(is_secure, *((proxy.host, proxy.port) if proxy else (host, port)), ca)
    target, headers = f"{hub.path}/api/v1/enroll/redeem", {"Content-Type": "application/json"}
    if proxy and is_secure:
        connection.set_tunnel(host, port, dict(proxy.headers))
    elif proxy:
        target, headers = f"http://{hub.netloc}{target}", {**headers, **proxy.headers}
    with closing(connection):
        connection.request("POST", target, body, headers)
        response = connection.getresponse()
        return response.status, response.read(_LONGEST_ANSWER)


def _connection(is_secure: bool, host: str, port: int, ca: str) -> http.client.HTTPConnection:
    if not is_secure:
        if ca:
            raise Failure("--ca is of no use with a link that starts with http://")
        return http.client.HTTPConnection(host, port, timeout=_PATIENCE_SECONDS)
    try:
        trust = ssl.create_default_context(cadata=ca or None)
    except (ssl.SSLError, TypeError):
        raise Failure("--ca must name a file of certificates in PEM") from None
    return http.client.HTTPSConnection(host, port, timeout=_PATIENCE_SECONDS, context=trust)


def _token_in(status: int, answer: bytes) -> str:
    try:
        said = json.loads(answer)
    except ValueError:
        said = None
    match said:
        case {"token": str(token)} if status < 300:
            return token
        case {"error": str(error)}:
            raise Failure(f"the hub refused: {one_line(error, 200)}")
    raise Failure(f"what answers there is not a hub (HTTP {status})")
