"""Why a request was not carried out. Each message is a sentence for the daemon's owner."""


class Refusal(Exception):
    """An expected failure. `code` lets a client add advice that fits its own interface."""

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code


class Invalid(Refusal):
    """The request is malformed."""


class NotFound(Refusal):
    """It names something that does not exist."""


class Conflict(Refusal):
    """It cannot be done in this state."""


class Failed(Refusal):
    """It was attempted, and went wrong."""


class JobDied(Failed):
    """Its process ended without a result, as when it is killed."""


class NoRoom(Failed):
    """A target's disk is full."""


class Unavailable(Refusal):
    """Something it needs cannot be reached just now."""


class NoWorker(Unavailable):
    """The target answers, but no worker is listening there."""


class TargetMissing(Unavailable):
    """What a session ran in no longer exists."""
