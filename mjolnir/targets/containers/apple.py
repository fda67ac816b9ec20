"""Apple's `container`, which gives each container a virtual machine."""

import math
from collections.abc import Collection, Sequence

import orjson

from mjolnir.model.errors import Invalid, Unavailable
from mjolnir.targets.containers.engine import LABEL, Container, Engine, Image
from mjolnir.targets.machine import run
from mjolnir.targets.site import Health, Mount, Size


class Apple(Engine):
    """Apple's engine. Its manual gives no error for a missing thing, so lists show absence."""

    program = "container"
    pull_options = ("--progress", "plain")

    async def health(self) -> Health:
        await self._ask("system", "status")
        totals = await run(self.host, ["sysctl", "-n", "hw.ncpu", "hw.memsize"])
        cpus, memory = totals.checked("read the size of this Mac").split()
        return Health(None, Size(int(cpus), int(memory)))

    async def container(self, name: str) -> Container | None:
        for each in orjson.loads(await self._ask("list", "--all", "--format", "json")):
            configuration = each["configuration"]
            if configuration["id"] == name:
                return Container(
                    id=name,
                    is_ours=LABEL in configuration["labels"],
                    is_running=each["status"]["state"] == "running",
                    image=configuration["image"]["reference"],
                    image_id=configuration["image"]["descriptor"]["digest"],
                )
        return None

    async def image(self, reference: str) -> Image | None:
        said = await self.call("image", "inspect", reference)
        if said.status != 0:
            await self._ask("system", "status")
            return None
        [found] = orjson.loads(said.stdout)
        architectures = tuple(each["platform"]["architecture"] for each in found["variants"])
        return Image(found["configuration"]["descriptor"]["digest"], architectures)

    async def has_volume(self, name: str) -> bool:
        volumes = orjson.loads(await self._ask("volume", "list", "--format", "json"))
        return any(each["id"] == name for each in volumes)

    def size_options(self, size: Size, unlimited: Collection[str]) -> Sequence[str]:
        return ["--cpus", str(math.ceil(size.cpus)), "--memory", f"{size.memory_bytes // 2**20}M"]

    def mount_options(self, mount: Mount) -> Sequence[str]:
        # Neither option has quoting, but each has its own separators.
        paths = mount.source + mount.destination
        if ":" not in paths:
            return ["--volume", f"{mount.source}:{mount.destination}:ro"]
        if "," not in paths and "=" not in paths:
            return ["--mount", f"source={mount.source},target={mount.destination},readonly"]
        raise Invalid(
            f"Apple's container cannot mount {mount.source!r} at {mount.destination!r}: "
            "the paths have a colon as well as a comma or an equals sign"
        )

    async def _ask(self, *arguments: str) -> str:
        said = await self.call(*arguments)
        if said.status != 0:
            raise Unavailable(
                f"Apple's container does not answer ({said.complaint}); "
                "`container system start` starts it"
            )
        return said.stdout
