"""Machines, and the targets on them where sessions run."""

import re
from collections.abc import Collection, Mapping
from typing import Annotated, Literal

from attrs import evolve, field, frozen

from mjolnir.config.environment import Environment
from mjolnir.config.kubernetes import KUBERNETES, PodSettings
from mjolnir.config.problems import BadKey, Key, suggestion
from mjolnir.config.reader import ConfigReader, Table, keys_of
from mjolnir.config.values import LocalPath, Word, not_empty

LOCAL = "local"

_CONTAINER_KEYS = (
    "image",
    "pull_policy",
    "platform",
    "cpus",
    "memory",
    "workspace_storage",
)
_KEYS_OF_ONE_KIND = {"hide_daemon": "bare", "allowed_hosts": "sandbox", "readable_paths": "sandbox"}
_KUBERNETES_KEYS = ("kind", "enabled", "environment", "image", "pull_policy")


def _below_home(path: str) -> str:
    """On another machine, a relative path starts at the home that `~` would name."""
    return not_empty(path.removeprefix("~/"))


def _host_pattern(text: str) -> str:
    if not re.fullmatch(r"(\*\.)?[\w-]+(\.[\w-]+)*(:\d{1,5})?", text, re.ASCII):
        raise ValueError(f"must be like example.com, *.example.com or host:8080, not {text!r}")
    return text


@frozen
class MachineSettings:
    id: str
    kind: Literal["local", "ssh"]
    host: Word | None = None
    user: Word | None = None
    identity_file: LocalPath | None = None
    extra_args: tuple[str, ...] = ()
    workspace_prefix: Annotated[str, _below_home] = ".local/share/hel/workspaces"
    client: Literal["openssh", "conch"] = "openssh"

    def __attrs_post_init__(self) -> None:
        if self.id == LOCAL and self.kind != LOCAL:
            raise BadKey("kind", "must be 'local', since this id names the daemon's own machine")
        if self.kind == "ssh" and self.host is None:
            raise BadKey("host", "is required for the kind ssh")
        if self.kind == LOCAL and self.host is not None:
            raise BadKey("host", "needs the kind ssh")


@frozen
class WorkspaceStorage:
    kind: Literal["podman-volume", "container-layer", "host-helper"] = "podman-volume"


@frozen
class Target:
    id: str
    kind: Literal["bare", "sandbox", "podman", "docker", "apple-container", "kubernetes"]
    machine: str = LOCAL
    enabled: bool = True
    permissions: Literal["guardian", "yolo"] = "guardian"
    environment: Environment = field(factory=dict, repr=False)
    hide_daemon: bool = True
    allowed_hosts: tuple[Annotated[str, _host_pattern], ...] = ()
    readable_paths: tuple[LocalPath, ...] = ()
    image: Word | None = None
    pull_policy: Literal["auto", "always", "newer", "missing", "never"] = "auto"
    platform: Word | None = None
    cpus: Word | None = None
    memory: Word | None = None
    workspace_storage: WorkspaceStorage = WorkspaceStorage()
    # In the file, its keys stand beside the others.
    pod: PodSettings | None = None

    def __attrs_post_init__(self) -> None:
        if self.kind == KUBERNETES and self.image is None:
            raise BadKey("image", "is required for the kind kubernetes")
        if (
            self.kind in ("docker", "apple-container")
            and self.workspace_storage != WorkspaceStorage()
        ):
            raise BadKey("workspace_storage", "can be changed only on a podman target")


def usual_targets(platform: str) -> dict[str, Target]:
    targets = [Target("localhost", "bare"), Target("podman", "podman"), Target("docker", "docker")]
    targets.append(Target("sandbox", "sandbox"))
    if platform == "darwin":
        targets.append(Target("apple-container", "apple-container"))
    return {target.id: target for target in targets}


def read_machine(reader: ConfigReader, machine_id: str, table: Table) -> MachineSettings | None:
    key = ("machines", machine_id)
    table = reader.known_keys(table, keys_of(MachineSettings), key)
    defaults = {"kind": LOCAL} if machine_id == LOCAL else {}
    return reader.read(MachineSettings, {**defaults, **table, "id": machine_id}, key)


def read_target(
    reader: ConfigReader,
    target_id: str,
    table: Table,
    machines: Mapping[str, MachineSettings],
    declared_machines: Collection[str],
) -> Target | None:
    key = ("targets", target_id)
    if table.get("kind") == KUBERNETES:
        return _read_kubernetes_target(reader, target_id, table)
    table = reader.known_keys(table, keys_of(Target, without=["pod"]), key, lenient=True)
    _check_keys_suit_kind(reader, key, table)
    target = reader.read(Target, {**table, "id": target_id}, key)
    if target is None:
        return None
    if target.machine not in machines:
        # A machine that is declared has had its own mistake reported.
        if target.machine not in declared_machines:
            advice = suggestion(target.machine, machines)
            reader.error((*key, "machine"), f"cannot be {target.machine!r}; {advice}")
        return None
    if target.kind in ("apple-container", "sandbox") and machines[target.machine].kind != LOCAL:
        reader.error((*key, "machine"), f"must be local for the kind {target.kind}")
    return target


def _check_keys_suit_kind(reader: ConfigReader, key: Key, table: Table) -> None:
    for name in _CONTAINER_KEYS if table.get("kind") in ("bare", "sandbox") else ():
        if name in table:
            reader.warn((*key, name), f"has no effect on a {table['kind']} target")
    for name, kind in _KEYS_OF_ONE_KIND.items():
        if name in table and table.get("kind") != kind:
            reader.error((*key, name), f"needs the kind {kind}")


def _read_kubernetes_target(reader: ConfigReader, target_id: str, table: Table) -> Target | None:
    """An unknown key is an error: a misspelt limit or claim would cost someone their work."""
    key, of_pod = ("targets", target_id), keys_of(PodSettings)
    table = reader.known_keys(table, {*_KUBERNETES_KEYS, *of_pod}, key)
    settings = {name: table.pop(name) for name in of_pod if name in table}
    pod = reader.read(PodSettings, settings, key)
    target = reader.read(Target, {**table, "id": target_id}, key)
    return evolve(target, pod=pod) if target and pod else None
