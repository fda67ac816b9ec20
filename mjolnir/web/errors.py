"""How a failure looks over HTTP."""

from collections.abc import Mapping

from attrs import frozen
from twisted.logger import Logger
from twisted.python.failure import Failure

from mjolnir.model.errors import Conflict, Invalid, NotFound, Refusal, Unavailable
from mjolnir.web.rendering import render

_log = Logger()

_STATUSES = ((Invalid, 400), (NotFound, 404), (Conflict, 409), (Unavailable, 503))

MEANINGS = {
    400: "The request is malformed, or a value in it cannot be used.",
    401: "The token is missing or wrong.",
    404: "The route, or something that the request names, does not exist.",
    405: "The route does not take this method. `Allow` lists those that it does.",
    409: "It cannot be done in the present state.",
    413: "The body is over the route's limit.",
    422: "No enabled profile offers a model or effort that was chosen for sub-agents.",
    431: "The URL and headers are over their limit.",
    500: "It was attempted, and failed.",
    503: "The daemon is shutting down, or cannot reach a worker or an agent.",
}


@frozen
class Error:
    """`error` is a sentence for a person. Match on the status, and on `code` if there is one."""

    error: str
    code: str | None = None


class Rejection(Refusal):
    """A refusal that only HTTP has a word for, so it names its own status."""

    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.headers = headers or {}


def status_of(refusal: Refusal) -> int:
    if isinstance(refusal, Rejection):
        return refusal.status
    return next((status for kind, status in _STATUSES if isinstance(refusal, kind)), 500)


def headers_of(refusal: Refusal) -> Mapping[str, str]:
    return refusal.headers if isinstance(refusal, Rejection) else {}


def body_of(refusal: Refusal) -> bytes:
    return render(Error(str(refusal), refusal.code))


def as_refusal(failure: Failure) -> Refusal:
    """What to tell the client. A failure that nobody expected is logged, and not passed on."""
    if isinstance(failure.value, Refusal):
        return failure.value
    _log.failure("A request failed unexpectedly", failure)
    kind = type(failure.value).__name__
    return Refusal(f"the daemon failed unexpectedly ({kind}); its log has the details")
