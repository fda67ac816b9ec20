"""Who gets in."""

import hmac
from typing import Protocol

from twisted.web.http import Request

from mjolnir.web.errors import Rejection


class Gate(Protocol):
    def check(self, request: Request) -> None:
        """Raise a `Refusal` to turn the request away. Its body has not arrived yet."""


class OpenGate:
    """For a listener that only its owner can reach."""

    def check(self, request: Request) -> None:
        pass


class BearerGate:
    def __init__(self, token: str) -> None:
        self._token = token.encode()

    def check(self, request: Request) -> None:
        scheme, _, token = (request.getHeader(b"Authorization") or b"").partition(b" ")
        if scheme.lower() != b"bearer":
            problem = "this request needs the API token, as 'Authorization: Bearer TOKEN'"
        elif not hmac.compare_digest(token.strip(), self._token):
            problem = "the bearer token is not this daemon's API token"
        else:
            return
        raise Rejection(401, problem, {"WWW-Authenticate": "Bearer"})
