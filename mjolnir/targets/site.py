"""Everything needed to find an environment again, whatever becomes of the configuration."""

from attrs import frozen

from mjolnir import config


@frozen
class Size:
    cpus: float
    memory_bytes: int


@frozen
class Mount:
    """A directory of the container's host, which the agent cannot change."""

    source: str
    destination: str


@frozen
class Site:
    """It is stored, so its target has no `environment`. An agent gets that from its worker."""

    machine: config.Machine
    target: config.Target
    # Of the container or pod: lower-case letters, digits and hyphens. It is the session's alone.
    name: str
    size: Size | None = None
    mounts: tuple[Mount, ...] = ()


@frozen
class Health:
    """What a check of a target found."""

    # For a person. It may name hosts, so `/options` does not show it as it is.
    problem: str | None = None
    # The host's totals, where it has one.
    capacity: Size | None = None
