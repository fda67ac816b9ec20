"""A worker's errors, as the daemon's own."""

from mjolnir.model.errors import Conflict, Failed, Invalid, NoRoom, NotFound, Refusal, TargetMissing
from mjolnir.protocol import Json

_REFUSALS: dict[str, type[Refusal]] = {
    "invalid": Invalid,
    "unknown": NotFound,
    "refused": Conflict,
    "full": NoRoom,
    "missing": TargetMissing,
}


class WrongWorker(Failed):
    """The worker that answered cannot continue what the store holds."""


def refusal_from(error: Json) -> Refusal:
    if error["code"] in ("stale", "cursor"):
        return WrongWorker(error["message"])
    return _REFUSALS.get(error["code"], Failed)(error["message"])
