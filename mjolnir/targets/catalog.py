"""Which target serves each kind."""

from mjolnir.model.errors import Invalid
from mjolnir.targets.boundaries import Target
from mjolnir.targets.local import LocalTarget

LOCAL_BARE = "local-bare"


class Targets:
    def __init__(self, local: LocalTarget) -> None:
        self.local = local

    @property
    def build(self) -> str | None:
        """The name of the archive that new workers run from, once that has been made."""
        return self.local.archive.name if self.local.archive else None

    def why_unavailable(self, kind: str) -> str | None:
        if kind == LOCAL_BARE:
            return None
        return f"this version of Mjolnir cannot run sessions on {kind} targets"

    def of_kind(self, kind: str) -> Target:
        if reason := self.why_unavailable(kind):
            raise Invalid(reason)
        return self.local
