"""The guard that limits `mj` inside a session to reading it and sending in its name."""

# mypy: allow-untyped-calls

import re
from collections.abc import Callable

from attrs import frozen
from twisted.web.http import Request

from mjolnir.web.errors import Rejection

_CALLER = "Mj-Calling-Session"
_ABOUT_ITSELF = re.compile(
    r"GET /api/v1/sessions/([0-9a-f]{8,32})"
    r"(/(budget|diff|elicitations|history|memory|review|subagents|transcript|usage))?"
    r"|POST /api/v1/sessions/([0-9a-f]{8,32})/events"
)
_IN_ITS_NAME = re.compile(r"POST /api/v1/(sessions/\w+/message|ui/requests)")


@frozen
class SessionGuard:
    _owner_of: Callable[[str], str | None]

    def check(self, request: Request) -> None:
        credential = (request.getHeader(b"Authorization") or b"").decode("latin-1")
        if (caller := self._owner_of(credential.removeprefix("Bearer "))) is None:
            raise Rejection(401, "this socket takes only a session's own credential")
        asked = b" ".join([request.method, request.path]).decode("latin-1")
        about = _ABOUT_ITSELF.fullmatch(asked)
        is_own = about and caller.startswith(about[1] or about[4])
        if not (is_own or _IN_ITS_NAME.fullmatch(asked)):
            raise Rejection(
                403,
                f"inside a session, mj can read that session ({caller[:8]}) and send messages in "
                "its name. Anything else is for the person to do, from their own shell",
            )
        request.requestHeaders.setRawHeaders(_CALLER, [caller])


def sender_of(request: Request, claimed: str | None) -> str | None:
    """A session cannot speak as the person, nor as another session."""
    return request.getHeader(_CALLER) or claimed
