"""A session's directory on a volume claim."""

from attrs import frozen
from twisted.internet.interfaces import IReactorTime

from mjolnir.model.errors import Failed
from mjolnir.targets.kubernetes.kubectl import Kubectl
from mjolnir.targets.kubernetes.manifest import WORKSPACE, sweeper_pod
from mjolnir.targets.kubernetes.pod import Pod
from mjolnir.targets.machine import run
from mjolnir.targets.site import TargetSite
from mjolnir.targets.worker_code import PYTHON

CLAIMS = "persistentvolumeclaims"

# Tools such as Go's leave directories that not even their owner may write to.
_REMOVE = """
import os, shutil, sys
for parent, names, _ in os.walk(sys.argv[1]):
    for path in (os.path.join(parent, name) for name in names):
        if not os.path.islink(path) and not os.access(path, os.R_OK | os.W_OK | os.X_OK):
            os.chmod(path, 0o700)
if os.path.exists(sys.argv[1]):
    shutil.rmtree(sys.argv[1])
"""


@frozen
class VolumeClaim:
    _clock: IReactorTime
    _kubectl: Kubectl
    _site: TargetSite
    name: str

    async def exists(self) -> bool:
        """One that is being deleted does not: no new pod can use it."""
        found = await self._kubectl.get(CLAIMS, self.name)
        return found is not None and "deletionTimestamp" not in found["metadata"]

    async def sweep(self, start_seconds: float) -> None:
        """Remove the directory. Only a pod can, and the session's own has it as a mount point."""
        manifest, directory = sweeper_pod(self._site), self._site.name
        sweeper = Pod(self._clock, self._kubectl, manifest["metadata"]["name"])
        try:
            if await self.exists():
                await sweeper.make(manifest)
                await sweeper.wait_for_start(start_seconds)
                remove = [*PYTHON, "-c", _REMOVE, f"{WORKSPACE}/{directory}"]
                (await run(self._kubectl.inside(sweeper.name), remove)).checked("remove it")
        except Failed as error:
            raise Failed(f"{directory} is left on the volume claim {self.name}: {error}") from error
        finally:
            await sweeper.delete()
