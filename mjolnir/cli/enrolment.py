"""Exchanging a hub's enrolment link for a token."""

import http.client
import json
import re
import ssl
from contextlib import closing
from urllib.parse import urlsplit

from mjolnir.cli.output import Failure, one_line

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
        with closing(_connection(parts.scheme, parts.netloc, ca)) as connection:
            body = json.dumps({"code": code, "label": label})
            headers = {"Content-Type": "application/json"}
            connection.request("POST", f"{parts.path}/api/v1/enroll/redeem", body, headers)
            response = connection.getresponse()
            status, answer = response.status, response.read(_LONGEST_ANSWER)
    except ssl.SSLCertVerificationError as error:
        raise Failure(
            f"the hub's certificate is not trusted: {error.verify_message}. "
            "If it is from your own authority, name that with --ca"
        ) from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise Failure(f"cannot reach {base}: {error}") from None
    return "ws" + parts.geturl().removeprefix("http"), _token_in(status, answer)


def _connection(scheme: str, host: str, ca: str) -> http.client.HTTPConnection:
    if scheme == "http":
        if ca:
            raise Failure("--ca is of no use with a link that starts with http://")
        return http.client.HTTPConnection(host, timeout=_PATIENCE_SECONDS)
    try:
        trust = ssl.create_default_context(cadata=ca or None)
    except (ssl.SSLError, TypeError):
        raise Failure("--ca must name a file of certificates in PEM") from None
    return http.client.HTTPSConnection(host, timeout=_PATIENCE_SECONDS, context=trust)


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
