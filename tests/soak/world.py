"""The daemon, its targets and their small disks, all below one scratch directory."""

import json
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Lock

from tests.soak.clock import JumpingClock
from tests.soak.records import Record
from tests.support.daemon import SCRIPTED_AGENT, SCRIPTS, Daemon
from tests.support.running_targets import RunningTarget, station_of
from tests.support.small_disk import SmallDisk

# In a container, only the agent can be held: its Git is its own, and so is its clock.
TARGETS = ("local", "openssh", "conch", "podman")
PROFILE = "witness"

# Where a target's `workers` and `checkouts` lie on its disk.
_LAYOUTS = {"local": "", "openssh": "*/", "conch": "*/", "podman": "*/_data/"}


@dataclass
class World:
    daemon: Daemon
    stations: dict[str, RunningTarget]
    # By target. The local one holds the daemon's data too.
    disks: dict[str, SmallDisk]
    clock: JumpingClock
    traps: Path
    # By what a fault strikes.
    locks: dict[str, Lock]
    records: Path
    record: Record

    def on_targets(self, pattern: str) -> list[Path]:
        disks = [(self.disks[each].path, _LAYOUTS[each]) for each in self.stations]
        return [path for disk, layout in disks for path in disk.glob(layout + pattern)]


@contextmanager
def world_in(scratch: Path, targets: Sequence[str], product: str) -> Iterator[World]:
    records = scratch / "records"
    (traps := records / "traps").mkdir(parents=True)
    (records / "passed").touch()
    clock, git = JumpingClock(records), _trapping_git(records / "bin", traps)
    environ = {"PATH": f"{git.parent}:{SCRIPTS}:/usr/bin:/bin", **clock.environ}
    for source in (SCRIPTED_AGENT, *map(Path(__file__).with_name, ["witness.py", "records.py"])):
        shutil.copy(source, records)
    with ExitStack() as stack:
        disks = {"local": stack.enter_context(_disk(scratch / "data"))}
        stations = {}
        for kind in targets:
            if kind in ("openssh", "conch"):
                disks[kind] = stack.enter_context(_disk(scratch / kind))
            stations[kind] = station = stack.enter_context(station_of(kind, scratch / kind))
            if station.sshd:
                variables = {**environ, "HOME": station.sshd.home, "GIT_CONFIG_NOSYSTEM": 1}
                station.sshd.configure(
                    "SetEnv " + " ".join(f'"{k}={v}"' for k, v in variables.items())
                )
            if kind == "podman":
                disks[kind] = stack.enter_context(_disk(station.engine.root / "volumes"))
                _share_with_containers(station.engine.root / "containers.conf", records)
        sections = [
            _profile(records),
            "[tasks]\nconcurrency = 8\n",
            *(each.toml for each in stations.values()),
        ]
        daemon = Daemon(scratch / "daemon", "\n".join(sections), disks["local"].path)
        daemon.env |= {**environ, "PYTHONPATH": product}
        for station in stations.values():
            station.serve(daemon.env)
        stack.enter_context(daemon)
        locks = {each: Lock() for each in ("daemon", "fill_disk", "jump_clock", *targets)}
        record = Record(records / "soak.jsonl")
        yield World(daemon, stations, disks, clock, traps, locks, records, record)


def _trapping_git(directory: Path, traps: Path) -> Path:
    directory.mkdir()
    git = directory / "git"
    git.write_text(Path(__file__).with_name("git.sh").read_text().replace("@TRAPS@", str(traps)))
    git.chmod(0o755)
    return git


def _profile(records: Path) -> str:
    command = json.dumps(["python3", "-S", str(records / "witness.py")])
    home = 'home_variable = "SCRIPTED_AGENT_HOME"'
    return f'[profiles.{PROFILE}]\nkind = "acp"\ncommand = {command}\n{home}\n'


def _share_with_containers(settings: Path, directory: Path) -> None:
    """A session's own mounts are copy-on-write, so the engine is told to add this one."""
    volumes = f"[containers]\nvolumes = {json.dumps([f'{directory}:{directory}'])}"
    settings.write_text(settings.read_text().replace("[containers]", volumes))


@contextmanager
def _disk(path: Path) -> Iterator[SmallDisk]:
    path.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=192m,mode=700", "tmpfs", path], check=True)
    try:
        yield SmallDisk(path)
    finally:
        subprocess.run(["umount", "--lazy", path], check=True)
