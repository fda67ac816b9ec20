"""How a failure looks over HTTP."""

from collections.abc import Mapping

from twisted.logger import Logger
from twisted.python.failure import Failure

from mjolnir.model.errors import Conflict, Invalid, NotFound, Refusal, Unavailable
from mjolnir.web.rendering import render

_log = Logger()

_STATUSES = ((Invalid, 400), (NotFound, 404), (Conflict, 409), (Unavailable, 503))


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
    code = {} if refusal.code is None else {"code": refusal.code}
    return render({"error": str(refusal), **code})


def as_refusal(failure: Failure) -> Refusal:
    """What to tell the client. A failure that nobody expected is logged, and not passed on."""
    if isinstance(failure.value, Refusal):
        return failure.value
    _log.failure("A request failed unexpectedly", failure)
    kind = type(failure.value).__name__
    return Refusal(f"the daemon failed unexpectedly ({kind}); its log has the details")
