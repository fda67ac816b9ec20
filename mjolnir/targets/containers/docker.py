"""Docker, whose commands and answers Podman mostly shares."""

import csv
import io
from collections.abc import Collection, Sequence
from typing import Any, ClassVar

import orjson

from mjolnir.model.errors import Unavailable
from mjolnir.targets.containers.engine import LABEL, Container, Engine, Image
from mjolnir.targets.machine import Completed
from mjolnir.targets.site import Health, Mount, Size

# A remote shell's profile may print before and after the answer.
_MARK = "mjolnir-answer:"
_AS_JSON = ("--format", _MARK + "{{json .}}")
# Each cgroup controller that a size needs, and where `docker info` says whether it has it.
_LIMITS = {"cpu": "CpuCfsQuota", "memory": "MemoryLimit"}
_ABSENT = {
    "container": ("no such container",),
    "volume": ("no such volume",),
    "image": ("no such image", "image not known"),
}


class Docker(Engine):
    program: ClassVar[str] = "docker"
    never_pull = ("--pull=never",)
    makes_volumes = True
    # Only those without a name, which an image's VOLUME makes.
    remove_options = ("--volumes",)

    async def health(self) -> Health:
        info = self._answer(await self.call("info", *_AS_JSON))
        if errors := info.get("ServerErrors"):
            raise Unavailable(f"{self.program} does not answer: {' '.join(errors)}")
        # Podman's form, which `docker` gives too where it is another name for Podman.
        if host := info.get("host"):
            size, limited = Size(host["cpus"], host["memTotal"]), host["cgroupControllers"] or ()
        else:
            size = Size(info["NCPU"], info["MemTotal"])
            limited = [name for name, key in _LIMITS.items() if info[key]]
        return Health(None, size, tuple(name for name in _LIMITS if name not in limited))

    async def container(self, name: str) -> Container | None:
        if (found := await self._inspect("container", name)) is None:
            return None
        return Container(
            id=found["Id"],
            is_ours=LABEL in (found["Config"]["Labels"] or {}),
            is_running=found["State"]["Status"] == "running",
            image=found["Config"]["Image"],
            image_id=found["Image"],
        )

    async def image(self, reference: str) -> Image | None:
        found = await self._inspect("image", reference)
        return None if found is None else Image(found["Id"], (found["Architecture"],))

    async def has_volume(self, name: str) -> bool:
        return await self._inspect("volume", name) is not None

    def size_options(self, size: Size, unlimited: Collection[str]) -> Sequence[str]:
        options = {
            "cpu": [f"--cpus={size.cpus:g}"],
            "memory": [f"--memory={size.memory_bytes}", f"--memory-swap={size.memory_bytes}"],
        }
        return [each for name in options if name not in unlimited for each in options[name]]

    def mount_options(self, mount: Mount) -> Sequence[str]:
        return bind(mount.source, mount.destination, "readonly")

    async def _inspect(self, noun: str, name: str) -> Any:
        said = await self.call(noun, "inspect", *_AS_JSON, name)
        if said.status != 0 and any(words in said.stderr.lower() for words in _ABSENT[noun]):
            return None
        return self._answer(said)

    def _answer(self, said: Completed) -> Any:
        if said.status != 0 or _MARK not in said.stdout:
            raise Unavailable(f"{self.program} does not answer: {said.complaint}")
        return orjson.loads(said.stdout.partition(_MARK)[2].partition("\n")[0])


def bind(source: str, destination: str, *options: str) -> list[str]:
    """The value is a line of CSV, so a path may hold commas, colons and quotes."""
    line = io.StringIO()
    csv.writer(line).writerow(["type=bind", f"source={source}", f"target={destination}", *options])
    return ["--mount", line.getvalue().removesuffix("\r\n")]
