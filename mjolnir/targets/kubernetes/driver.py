"""An environment in a pod."""

from collections.abc import Awaitable, Callable

from attrs import evolve
from twisted.internet.defer import DeferredLock
from twisted.internet.interfaces import IProcessProtocol, IProtocol, IReactorTime

from mjolnir.concurrency import within
from mjolnir.model.errors import Failed, Invalid, NoWorker, Refusal, TargetMissing, Unavailable
from mjolnir.targets.driver import Directories
from mjolnir.targets.kubernetes import manifest
from mjolnir.targets.kubernetes.claim import CLAIMS, VolumeClaim
from mjolnir.targets.kubernetes.kubectl import Kubectl
from mjolnir.targets.kubernetes.manifest import HOME, WORKSPACE
from mjolnir.targets.kubernetes.pod import Pod
from mjolnir.targets.kubernetes.status import ABSENT, PodState, PodStatus, has_started, status_of
from mjolnir.targets.machine import Machine, run
from mjolnir.targets.site import Health, TargetSite
from mjolnir.targets.worker_code import PYTHON, WorkerCode, WorkerProgram

# Long enough for a cluster to add a node and pull a large image.
_START_SECONDS = 600
# For a pod that has run before. Its caller tries again, and meanwhile shows the reason.
_RETURN_SECONDS = 30
_BRIDGE_SECONDS = 60

_PERMISSIONS = (("get", "pods"), ("create", "pods"), ("delete", "pods"), ("create", "pods/exec"))
_DIRECTORIES = Directories(f"{WORKSPACE}/checkouts", f"{WORKSPACE}/workers", None)
_MAKE = "import os, sys\nfor path in sys.argv[1:]: os.makedirs(path, exist_ok=True)"
_EXISTS = "import os, sys; print(os.path.isdir(sys.argv[1]))"
_SHELL = 'cd -- "$1" && exec "$(command -v bash || echo sh)"'


class PodDriver:
    def __init__(
        self,
        clock: IReactorTime,
        local: Machine,
        site: TargetSite,
        program: Callable[[], Awaitable[WorkerProgram]],
        start_seconds: float = _START_SECONDS,
    ) -> None:
        settings = manifest.settings_of(site)
        self._clock = clock
        self._site = site
        self._start_seconds = start_seconds
        self._kubectl = Kubectl(clock, local, settings)
        claim = settings.volume_claim
        self._claim = VolumeClaim(clock, self._kubectl, site, claim) if claim else None
        self._pod = Pod(clock, self._kubectl, site.name)
        self._inside = self._kubectl.inside(site.name)
        self._worker_code = WorkerCode(self._inside, program, f"{WORKSPACE}/programs")
        # Two callers that both replaced a lost pod would delete each other's.
        self._lock = DeferredLock()
        # A deleted pod soon goes, and the reason with it.
        self._loss = ABSENT
        # After a pod that never started, a sweeper would not start either, and has nothing to do.
        self._needs_sweep = True
        self._is_released = False

    async def check(self) -> Health:
        needed = [*_PERMISSIONS, *([("get", CLAIMS)] if self._claim else [])]
        try:
            lacking = [" ".join(each) for each in needed if not await self._kubectl.may(*each)]
            if lacking:
                return Health(f"in this namespace, kubectl's user may not {', '.join(lacking)}")
            await self._require_claim()
            # A target is checked before any session has named it.
            trial = manifest.session_pod(evolve(self._site, name="mj-check"))
            await self._kubectl.create(trial, dry_run=True)
        except Refusal as refusal:
            return Health(str(refusal))
        return Health()

    async def directories(self) -> Directories:
        return _DIRECTORIES

    async def provision(self, progress: Callable[[str], None]) -> None:
        if self._site.mounts:
            raise Invalid("a Kubernetes target cannot mount directories of a host")
        async with self._lock:
            await self._require_claim()
            try:
                await self._pod.make(manifest.session_pod(self._site))
            except Failed:
                self._needs_sweep = False
                raise
            self._loss, self._needs_sweep, self._is_released = ABSENT, True, False
            await self._pod.wait_for_start(self._start_seconds, progress)
            paths = (HOME, _DIRECTORIES.checkouts, _DIRECTORIES.workers)
            made = await run(self._inside, [*PYTHON, "-c", _MAKE, *paths])
            made.checked(f"write to {WORKSPACE} in the pod")
            self._worker_code.forget()
            await self._worker_code.install()

    async def spawn(self, job: str, protocol: IProcessProtocol) -> None:
        await self._reach()
        await self._worker_code.spawn(job, protocol)

    async def connect(self, socket_path: str, protocol: IProtocol) -> None:
        status = await self._reach()
        try:
            await within(
                _BRIDGE_SECONDS, self._clock, self._worker_code.connect(socket_path, protocol)
            )
        except TimeoutError:
            raise Unavailable(f"the pod {self._pod.name} does not answer") from None
        except NoWorker:
            await self._require_files()
            raise NoWorker(f"{self._pod.describe(status)}, and no worker is listening") from None

    async def release(self) -> None:
        async with self._lock:
            self._is_released = True
            if (pod := await self._pod.read()) is not None:
                self._needs_sweep = manifest.origin_of(pod).is_replacement or has_started(pod)
                await self._pod.delete()
            if self._claim and self._needs_sweep:
                await self._claim.sweep(self._start_seconds)
                self._needs_sweep = False

    def terminal(self, directory: str) -> list[str]:
        return self._inside.terminal(["sh", "-c", _SHELL, "sh", directory])

    async def _reach(self) -> PodStatus:
        """The status of the pod, which is running."""
        status = status_of(await self._pod.read())
        if status.state is PodState.LOST:
            await self._replace(status)
        if status.state in (PodState.LOST, PodState.WAITING):
            status = await self._pod.settle(_RETURN_SECONDS)
        if status.state is not PodState.RUNNING:
            raise Unavailable(self._pod.describe(status))
        return status

    async def _replace(self, loss: PodStatus) -> None:
        if self._loss == ABSENT:
            self._loss = loss
        lost = self._pod.describe(self._loss)
        async with self._lock:
            if self._claim is None or self._is_released:
                raise TargetMissing(lost)
            if not await self._claim.exists():
                raise TargetMissing(f"{lost}, and the volume claim {self._claim.name} is gone")
            try:
                await self._pod.make(manifest.session_pod(self._site, replacement=True))
            except Failed as refusal:
                raise Unavailable(f"{lost}, and {refusal}") from refusal
            self._loss, self._needs_sweep = ABSENT, True
            self._worker_code.forget()

    async def _require_claim(self) -> None:
        if self._claim and not await self._claim.exists():
            raise Failed(f"the volume claim {self._claim.name} does not exist in this namespace")

    async def _require_files(self) -> None:
        """A claim may have been emptied, or made again under the same name."""
        found = await run(self._inside, [*PYTHON, "-c", _EXISTS, _DIRECTORIES.checkouts])
        if found.stdout.strip() == "False":
            raise TargetMissing(f"the session's files are gone from the pod {self._pod.name}")
