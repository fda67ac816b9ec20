"""The daemon, its targets and their small disks, all below one scratch directory."""

import json
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.soak.records import Record
from tests.support.daemon import SCRIPTED_AGENT, Daemon
from tests.support.repositories import make_repository
from tests.support.running_targets import RunningTarget, station_of
from tests.support.small_disk import SmallDisk

TARGETS = ("local", "openssh", "podman", "conch")
PROFILE = "witness"

# Where a target's `workers` and `checkouts` lie on its disk.
_LAYOUTS = {"local": "", "openssh": "*/", "conch": "*/", "podman": "*/_data/"}


@dataclass
class World:
    daemon: Daemon
    stations: dict[str, RunningTarget]
    # By target. The local one holds the daemon's data too.
    disks: dict[str, SmallDisk]
    project: Path
    records: Path
    record: Record

    def on_targets(self, pattern: str) -> list[Path]:
        disks = [(self.disks[each].path, _LAYOUTS[each]) for each in self.stations]
        return [path for disk, layout in disks for path in disk.glob(layout + pattern)]


@contextmanager
def world_in(scratch: Path, targets: Sequence[str]) -> Iterator[World]:
    records = scratch / "records"
    records.mkdir()
    for source in (SCRIPTED_AGENT, *map(Path(__file__).with_name, ["witness.py", "records.py"])):
        shutil.copy(source, records)
    with ExitStack() as stack:
        disks = {"local": stack.enter_context(_disk(scratch / "data"))}
        stations = {}
        for kind in targets:
            if kind in ("openssh", "conch"):
                disks[kind] = stack.enter_context(_disk(scratch / kind))
            stations[kind] = station = stack.enter_context(station_of(kind, scratch / kind))
            if kind == "podman":
                disks[kind] = stack.enter_context(_disk(station.engine.root / "volumes"))
                _share_with_containers(station.engine.root / "containers.conf", records)
        sections = [_profile(records), *(each.toml for each in stations.values())]
        daemon = Daemon(scratch / "daemon", "\n".join(sections), disks["local"].path)
        for station in stations.values():
            station.serve(daemon.env)
        stack.enter_context(daemon)
        project = make_repository(scratch / "project")
        yield World(daemon, stations, disks, project, records, Record(records / "soak.jsonl"))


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
