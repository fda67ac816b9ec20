"""Everything needed to find an environment again, whatever becomes of the configuration."""

from attrs import asdict, evolve, frozen
from cattrs import Converter
from cattrs.gen import make_dict_structure_fn, override

from mjolnir import config
from mjolnir.protocol import Json

_converter = Converter()
_converter.register_structure_hook(
    config.Target,
    make_dict_structure_fn(config.Target, _converter, environment=override(omit=True)),
)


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
class TargetSite:
    """Where an environment is. It is stored, so its target has no `environment` variables."""

    machine: config.MachineSettings
    target: config.Target
    # Of the container or pod: lower-case letters, digits and hyphens. It is the session's alone.
    name: str
    size: Size | None = None
    mounts: tuple[Mount, ...] = ()
    # Whether the target's image has been replaced by that of the project's `devcontainer.json`.
    has_project_image: bool = False
    # The parts of `size` that the engine cannot enforce, and so is not asked to.
    unlimited: tuple[str, ...] = ()

    @classmethod
    def of(cls, configured: config.Config, target: config.Target) -> "TargetSite":
        """Before it has been given a name."""
        return cls(configured.machines[target.machine], evolve(target, environment={}), "")

    @classmethod
    def bare(cls, machine: config.MachineSettings) -> "TargetSite":
        """For a job on the machine itself, whether or not a target names it."""
        return cls(machine, config.Target(machine.id, "bare", machine.id), "")

    @property
    def is_bare(self) -> bool:
        return self.target.kind == "bare"

    @property
    def is_here(self) -> bool:
        """Whether it shares the daemon's files."""
        return self.is_bare and self.machine.kind == "local"

    @property
    def is_directory(self) -> bool:
        """Whether its files are plain directories of a machine, named for the session."""
        return self.target.kind in ("bare", "sandbox")

    @property
    def has_engine(self) -> bool:
        """Whether it is a container that Mjolnir sizes, rather than a cluster."""
        return self.target.kind in ("podman", "docker", "apple-container")

    def to_json(self) -> Json:
        return asdict(self, filter=lambda field, _: field.name != "environment")

    @classmethod
    def from_json(cls, stored: Json) -> "TargetSite":
        return _converter.structure(stored, cls)


@frozen
class Health:
    """What a check of a target found."""

    # For a person. It may name hosts, so `/options` does not show it as it is.
    problem: str | None = None
    # The host's totals, where it has one.
    capacity: Size | None = None
    # Of `cpu` and `memory`, what its engine cannot limit.
    unlimited: tuple[str, ...] = ()
