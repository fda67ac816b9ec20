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
    """How it is reached."""
    host: Word | None = None
    """A name, an address or, with `openssh`, an alias. The kind `ssh` needs it."""
    user: Word | None = None
    """Who logs in."""
    identity_file: LocalPath | None = None
    """A private key. One that has a passphrase must be in your ssh-agent."""
    extra_args: tuple[str, ...] = ()
    """Options for `ssh`, such as `["-p", "2222"]`."""
    workspace_prefix: Annotated[str, _below_home] = ".local/share/hel/workspaces"
    """Where Mjolnir keeps its files there. A relative path starts at the home."""
    client: Literal["openssh", "conch"] = "openssh"
    """Your own `ssh`, or Twisted's client inside the daemon."""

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
    """Where Podman keeps `/workspace`. `host-helper` is a directory in `workspace_prefix`."""


@frozen
class Target:
    id: str
    kind: Literal["bare", "sandbox", "podman", "docker", "apple-container", "kubernetes"]
    """What the agent runs in."""
    machine: str = LOCAL
    """The id of its machine."""
    enabled: bool = True
    """Whether sessions may use it."""
    permissions: Literal["guardian", "yolo"] = "guardian"
    """On a bare target, `yolo` lets the agent do anything without asking."""
    environment: Environment = field(factory=dict, repr=False)
    """Variables for agents and checks."""
    hide_daemon: bool = True
    """On a bare target, whether the daemon's files and other sessions are hidden."""
    allowed_hosts: tuple[Annotated[str, _host_pattern], ...] = ()
    """Further hosts that a sandbox may reach. One without a port means 80 and 443."""
    readable_paths: tuple[LocalPath, ...] = ()
    """Further paths that a sandbox may read."""
    image: Word | None = None
    """The image of a container or a pod. A pod needs one."""
    pull_policy: Literal["auto", "always", "newer", "missing", "never"] = "auto"
    """When the image is pulled."""
    platform: Word | None = None
    """A container's platform, such as `linux/amd64`."""
    cpus: Word | None = None
    """A container's CPUs, as a string."""
    memory: Word | None = None
    """A container's memory, such as `16g`."""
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
