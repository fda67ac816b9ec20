"""Checking that a profile and a target can take a session."""

from attrs import frozen

from mjolnir.config import Config, Profile
from mjolnir.model.errors import Invalid
from mjolnir.model.session import SessionRecord
from mjolnir.sessions.configuration import enabled, variables
from mjolnir.targets.catalog import Targets
from mjolnir.worker.wire import Json

_SETTINGS = ("profile_id", "harness_kind", "target_id", "workspace_id")


@frozen
class Placement:
    profile: Profile
    target_id: str
    target_kind: str

    def arrival(self, record: SessionRecord, workspace_id: str, queue: str) -> Json:
        """The parameters of an operation that restores a session here."""
        to = (self.profile.id, self.profile.kind, self.target_id, workspace_id)
        return {
            "from": {name: getattr(record, name) for name in _SETTINGS},
            "to": dict(zip(_SETTINGS, to, strict=True)),
            "target_kind": self.target_kind,
            "context_window_bytes": self.profile.context_window_bytes,
            "queue": queue,
        }


@frozen
class Placements:
    _targets: Targets

    def check(self, config: Config, profile_id: str, target_id: str) -> Placement:
        profile = enabled("profile", profile_id, config.profiles)
        target = enabled("target", target_id, config.targets)
        kind = config.fused_kind(target)
        if reason := self._targets.why_unavailable(kind):
            raise Invalid(reason)
        variables(config, profile, target)
        return Placement(profile, target.id, kind)
