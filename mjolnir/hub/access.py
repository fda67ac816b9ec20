"""Finding a request's token, and the guard that requires one."""

# mypy: allow-untyped-calls

import re
from urllib.parse import parse_qs

from attrs import frozen
from twisted.web.http import Request

from mjolnir.hub.tokens import DEFAULT_WORKSPACE, HubTokens
from mjolnir.notify.pusher import Subscriber
from mjolnir.store.hub.tokens import HubToken, Right
from mjolnir.web.errors import Rejection
from mjolnir.web.guards import LoopbackGuard

AUTH_IS_OFF = "this hub was started without --auth, so it has no tokens, codes or pushes"

# The stream asks for its token in the first frame.
_OPEN = re.compile(
    rb"/|/ui/.*|/(?:pair|enroll)(?:/.*)?"
    rb"|/api/v1/(?:version|sessions/stream|push/info|push/pair|enroll/redeem)"
)


def lacks(right: Right) -> str:
    return f"this token may not {right}; `mj hub issue LABEL --can {right}` makes one that may"


@frozen
class Access:
    tokens: HubTokens
    has_auth: bool

    def check(self, request: Request) -> None:
        if not self.has_auth:
            LoopbackGuard().check(request)
        elif not _OPEN.fullmatch(request.path):
            self._find(request)

    def require_auth(self) -> None:
        if not self.has_auth:
            raise Rejection(403, AUTH_IS_OFF)

    def secret(self, request: Request) -> str:
        """From the header or the query. Empty if there is none."""
        scheme, _, bearer = (request.getHeader(b"Authorization") or b"").partition(b" ")
        if scheme.lower() == b"bearer":
            return bearer.decode("latin-1")
        return parse_qs(request.uri.partition(b"?")[2].decode("latin-1")).get("token", [""])[0]

    def token(self, request: Request, right: Right) -> HubToken:
        token = self._find(request)
        if not self.tokens.allows(token, right):
            raise Rejection(403, lacks(right))
        return token

    def _find(self, request: Request) -> HubToken:
        self.require_auth()
        if (token := self.tokens.find(self.secret(request))) is None:
            message = "this request needs one of the hub's tokens, as 'Authorization: Bearer TOKEN'"
            raise Rejection(401, message, {"WWW-Authenticate": "Bearer"})
        return token

    def workspace(self, request: Request) -> str:
        return self.token(request, "read").workspace if self.has_auth else DEFAULT_WORKSPACE

    def subscriber(self, request: Request) -> Subscriber:
        token = self.token(request, "read")
        return Subscriber(token.workspace, token.id)
