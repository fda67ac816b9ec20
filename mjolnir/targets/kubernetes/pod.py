"""Making one pod, waiting for it and deleting it."""

from collections.abc import Callable

from attrs import frozen
from twisted.application.internet import backoffPolicy
from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater

from mjolnir.model.errors import Failed, Unavailable
from mjolnir.protocol import Json
from mjolnir.stopwatch import Stopwatch
from mjolnir.targets.kubernetes.kubectl import Kubectl
from mjolnir.targets.kubernetes.manifest import origin_of
from mjolnir.targets.kubernetes.status import PodState, PodStatus, status_of

# Twice the time that the cluster gives a pod to stop.
_DELETION_SECONDS = 60
_pause = backoffPolicy(initialDelay=0.2, maxDelay=3, factor=1.2, jitter=lambda: 0)


@frozen
class Pod:
    _clock: IReactorTime
    _kubectl: Kubectl
    name: str

    def describe(self, status: PodStatus) -> str:
        return f"the pod {self.name} {status.reason}"

    async def read(self) -> Json | None:
        """Someone else's pod of the same name is not this one."""
        pod = await self._kubectl.get("pod", self.name)
        return pod if pod and origin_of(pod).is_ours else None

    async def make(self, manifest: Json) -> None:
        """Unless it is there already. What is left of a lost one goes first."""
        found = await self._kubectl.get("pod", self.name)
        if found is not None:
            if not origin_of(found).is_ours:
                raise Failed(f"there is already a pod named {self.name}, and it is not Mjolnir's")
            if status_of(found).state is not PodState.LOST:
                return
            await self.delete()
        await self._kubectl.create(manifest)

    async def settle(
        self, seconds: float, progress: Callable[[str], None] | None = None
    ) -> PodStatus:
        """Its status once it has stopped waiting, or when the time is up."""
        watch, looks, reported = Stopwatch(self._clock), 0, None
        while (status := status_of(pod := await self.read())).state is PodState.WAITING:
            assert pod is not None
            if watch.elapsed >= seconds:
                return await self._explained(status, pod)
            if progress is not None and status != reported:
                progress(f"The pod {status.reason}")
            looks, reported = looks + 1, status
            await deferLater(self._clock, _pause(looks))
        return status

    async def wait_for_start(
        self, seconds: float, progress: Callable[[str], None] | None = None
    ) -> None:
        status = await self.settle(seconds, progress)
        if status.state is PodState.WAITING:
            raise Failed(f"after {seconds:g} s, {self.describe(status)}")
        if status.state is not PodState.RUNNING:
            raise Failed(self.describe(status))

    async def delete(self) -> None:
        """Never by force: a node that is merely out of touch may still be running the agent."""
        if await self.read() is None:
            return
        await self._kubectl.delete(self.name)
        watch, looks = Stopwatch(self._clock), 0
        while await self.read() is not None:
            if watch.elapsed >= _DELETION_SECONDS:
                raise Unavailable(f"the pod {self.name} is being deleted, and has not gone yet")
            looks += 1
            await deferLater(self._clock, _pause(looks))

    async def _explained(self, status: PodStatus, pod: Json) -> PodStatus:
        if "nodeName" in pod["spec"] and (warning := await self._kubectl.last_warning(pod)):
            return PodStatus(status.state, f"{status.reason}: {warning}")
        return status
