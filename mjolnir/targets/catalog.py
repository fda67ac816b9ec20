"""Which target serves each kind."""

from mjolnir.model.errors import Invalid
from mjolnir.targets.boundaries import Target

LOCAL_BARE = "local-bare"


class Targets:
    def __init__(self, local: Target) -> None:
        self.local = local

    def why_unavailable(self, kind: str) -> str | None:
        if kind == LOCAL_BARE:
            return None
        return f"this version of Mjolnir cannot run sessions on {kind} targets"

    def of_kind(self, kind: str) -> Target:
        if reason := self.why_unavailable(kind):
            raise Invalid(reason)
        return self.local
