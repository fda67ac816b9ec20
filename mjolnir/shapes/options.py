"""The profiles, targets, bundles and settings that a session can be given."""

from typing import Literal

from attrs import field, frozen

from mjolnir.model.errors import Invalid
from mjolnir.shapes import validators

Availability = Literal["ready", "stale", "unavailable", "unknown"]


@frozen
class LaunchDefault:
    profile_id: str
    target_id: str


@frozen
class ProfileOption:
    id: str
    harness: str


@frozen
class TargetOption:
    id: str
    kind: str
    requires_project_directory: bool
    availability: Availability
    host: str
    unavailable_reason: str | None = None


@frozen
class RepositoryOption:
    id: str
    destination: str
    github: str | None = None


@frozen
class BundleOption:
    id: str
    primary_repository: str
    repositories: tuple[RepositoryOption, ...]
    # Set for a remembered directory that has no Git, which an agent would change directly.
    in_place: bool | None = None


@frozen
class HostOption:
    id: str
    label: str
    targets: tuple[str, ...]
    stale: bool
    refreshing: bool
    has_error: bool


@frozen
class Options:
    revision: int
    profiles: tuple[ProfileOption, ...]
    targets: tuple[TargetOption, ...]
    bundles: tuple[BundleOption, ...]
    hosts: tuple[HostOption, ...] | None = None
    default: LaunchDefault | None = None


@frozen
class TargetHealth:
    target_id: str
    kind: str
    host: str
    problem: str | None = None
    cpus: float | None = None
    memory_bytes: int | None = None


@frozen
class HostList:
    targets: tuple[TargetHealth, ...]


@frozen
class OfferQuery:
    model: str | None = None
    unrestricted: bool = False


@frozen
class SettingRequest:
    key: str
    value: str


@frozen
class DirectoryQuery:
    path: str = field(validator=validators.path)
    target_id: str = "localhost"

    def __attrs_post_init__(self) -> None:
        if not self.path.startswith(("/", "~")):
            raise Invalid("a project's directory must begin with / or ~")


@frozen
class ProjectDirectory:
    """Without a `repository`, an agent would work in the directory itself."""

    directory: str
    repository: str | None
    has_uncommitted: bool
