"""Each kind of target, really running, in the form that a daemon under test needs."""

import json
from collections.abc import Callable
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field

import psutil

from tests.support.daemon import SCRIPTED_AGENT, Daemon
from tests.support.docker import private_docker
from tests.support.kubernetes import Cluster
from tests.support.podman import private_podman
from tests.support.processes import kill_under, processes_under
from tests.support.sshd import Sshd

KINDS = ("local", "sandbox", "openssh", "conch", "podman", "ssh-podman", "docker", "kubernetes")

# The agent's source is its command, so that no target needs a file of ours.
_TRAVELLER = (
    '[profiles.scripted]\nkind = "acp"\nhome_variable = "SCRIPTED_AGENT_HOME"\n'
    f"command = {json.dumps(['python3', '-c', SCRIPTED_AGENT.read_text()])}\n"
)


@dataclass
class RunningTarget:
    id: str
    toml: str
    # What is still there of a session, given its id.
    remains: Callable[[str], list]
    serve: Callable[[dict], object] = dict
    sshd: Sshd | None = None
    engine: object = None

    def cut_link(self, daemon):
        if self.sshd is not None:
            self.sshd.proxy.cut()
        for child in psutil.Process(daemon.pid).children():
            with suppress(psutil.Error):
                if "bridge" in child.cmdline():
                    child.kill()


@dataclass
class RunningTargets:
    daemon: Daemon
    stations: dict = field(default_factory=dict)


@contextmanager
def fleet_of(root, *kinds, toml="", env=None):
    """A daemon with a target for each kind, whose id is the kind."""
    with ExitStack() as stack:
        stations = {kind: stack.enter_context(station_of(kind, root / kind)) for kind in kinds}
        daemon = Daemon(
            root / "daemon", "\n".join([toml, _TRAVELLER, *(s.toml for s in stations.values())])
        )
        daemon.env |= env or {}
        for station in stations.values():
            station.serve(daemon.env)
        with daemon:
            try:
                yield RunningTargets(daemon, stations)
                assert "Traceback" not in daemon.log, daemon.log
            finally:
                daemon.kill()
                kill_under(f"{root}/")


@contextmanager
def station_of(kind, root):
    if kind == "local":
        data = root.parent / "daemon" / "data"
        yield RunningTarget(kind, '[targets.local]\nkind = "bare"\n', _on_disk(data))
    elif kind == "sandbox":
        sandboxes = root.parent / "daemon" / "data" / "sandboxes"
        yield RunningTarget(
            kind, "", lambda session_id: list(sandboxes.glob(f"*{session_id[:12]}"))
        )
    elif kind in ("openssh", "conch"):
        with Sshd(root) as sshd:
            # A path that any mistake in quoting would break.
            prefix = f'{root}/it\'s a "work" space'
            machine = sshd.toml(kind, kind, workspace_prefix=prefix)
            target = f'[targets.{kind}]\nkind = "bare"\nmachine = "{kind}"\n'
            yield RunningTarget(kind, machine + target, _on_disk(root / prefix), sshd=sshd)
    elif kind == "ssh-podman":
        with private_podman() as podman, Sshd(root, environ=podman.serve({})) as sshd:
            toml = sshd.toml(kind) + podman.target_toml(kind, machine=kind)
            yield RunningTarget(kind, toml, _in_engine(podman), sshd=sshd, engine=podman)
    elif kind == "kubernetes":
        with closing(Cluster()) as cluster:
            toml, serve = cluster.toml(kind), _with_kubectl(cluster)
            yield RunningTarget(kind, toml, _in_cluster(cluster), serve, engine=cluster)
    else:
        with {"podman": private_podman, "docker": private_docker}[kind]() as engine:
            yield RunningTarget(
                kind, engine.target_toml(kind), _in_engine(engine), engine.serve, engine=engine
            )


def _on_disk(root):
    def remains(session_id):
        paths = [root / "checkouts" / session_id, root / "workers" / session_id]
        return [path for path in paths if path.exists()] + processes_under(paths[0])

    return remains


def _in_engine(engine):
    return lambda session_id: [
        name for name in engine.containers() + engine.volumes() if session_id[:12] in name
    ]


def _in_cluster(cluster):
    return lambda session_id: [name for name in cluster.pods() if session_id[:12] in name]


def _with_kubectl(cluster):
    return lambda env: env.update(cluster.environ, PATH=f"{env['PATH']}:{cluster.environ['PATH']}")
