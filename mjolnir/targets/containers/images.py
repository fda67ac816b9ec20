"""Having an image on the engine's host, as the target's pull policy allows."""

from collections.abc import Callable, Sequence

from attrs import frozen

from mjolnir.config import Target
from mjolnir.image import DEFAULT_IMAGE
from mjolnir.model.errors import Failed
from mjolnir.targets.containers.engine import Engine, Image
from mjolnir.targets.containers.streams import ReportingMachine
from mjolnir.targets.machine import run

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_QUOTED_LINES = 10
# Not every engine reads a context from its input.
_UNPACK_AND_BUILD = """
exec 2>&1
unpacked=$(mktemp -d) || exit
trap 'rm -rf "$unpacked"' EXIT
tar -xf - -C "$unpacked" && mkdir -p "$unpacked/context" &&
"$@" --file "$unpacked/Dockerfile" "$unpacked/context"
"""


def pull_policy(configured: str, reference: str) -> str:
    """What `auto` comes to: only a tag that is meant to move is looked up again."""
    if reference == DEFAULT_IMAGE:
        return "never"
    if configured != "auto":
        return configured
    if reference.startswith("localhost/"):
        return "never"
    tag = reference.rpartition("/")[2].partition(":")[2]
    return "newer" if tag in ("", "latest") else "missing"


@frozen
class Images:
    _engine: Engine
    _target: Target

    @property
    def platform_options(self) -> Sequence[str]:
        return ["--platform", self._target.platform] if self._target.platform else []

    def is_refreshed(self, reference: str) -> bool:
        """Whether it is pulled even when the host has it."""
        return self._policy(reference) in ("always", "newer")

    async def cached(self, reference: str) -> Image | None:
        """One for another platform does not count."""
        image = await self._engine.image(reference)
        wanted = (self._target.platform or "").split("/")[1:2]
        if image and all(_ARCHITECTURES.get(each, each) in image.architectures for each in wanted):
            return image
        return None

    async def check(self, reference: str) -> None:
        """Fail if it could not be had, as far as can be told without pulling."""
        if self._policy(reference) == "never":
            await self._required(reference)

    async def ensure(self, reference: str, progress: Callable[[str], None]) -> Image:
        policy = self._policy(reference)
        if policy == "never":
            return await self._required(reference)
        cached = await self.cached(reference)
        if cached and policy == "missing":
            return cached
        progress(f"Pulling {reference}")
        engine = self._engine
        pull = [engine.program, "image", "pull", *engine.pull_options, *self.platform_options]
        pulled = await run(ReportingMachine(engine.host, progress), [*pull, reference])
        if pulled.status != 0 and cached and policy == "newer":
            progress(f"Using the host's copy of {reference}, which could not be pulled")
            return cached
        pulled.checked(f"pull {reference}")
        return await self._required(reference)

    async def build(
        self, reference: str, packed: bytes, options: Sequence[str], progress: Callable[[str], None]
    ) -> None:
        engine = self._engine
        build = [engine.program, "build", f"--tag={reference}", *self.platform_options, *options]
        reporting = ReportingMachine(engine.host, progress)
        built = await run(reporting, ["sh", "-c", _UNPACK_AND_BUILD, "sh", *build], packed)
        if built.status != 0:
            lines = built.stdout.strip().splitlines()[-_QUOTED_LINES:]
            raise Failed("\n".join(["could not build the project's image:", *lines]))

    def _policy(self, reference: str) -> str:
        return pull_policy(self._target.pull_policy, reference)

    async def _required(self, reference: str) -> Image:
        if image := await self.cached(reference):
            return image
        platform = f" for {self._target.platform}" if self._target.platform else ""
        lack = f"{self._engine.program} has no image {reference}{platform}"
        if reference == DEFAULT_IMAGE:
            raise Failed(
                f"{lack}; run `mj image build --engine {self._target.kind}` on that machine, "
                "or give the target an `image`"
            )
        raise Failed(f"{lack}, and the target's pull_policy is {self._target.pull_policy!r}")
