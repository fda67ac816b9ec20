"""One namespace of one cluster, as the user's kubectl reaches it."""

import re
from collections.abc import Sequence

import orjson
from attrs import evolve, frozen
from twisted.internet.error import ProcessTerminated
from twisted.internet.interfaces import IProcessProtocol, IReactorTime
from twisted.python.components import proxyForInterface
from twisted.python.failure import Failure

from mjolnir.concurrency import within
from mjolnir.config.kubernetes import PodSettings
from mjolnir.model.errors import Failed, Unavailable
from mjolnir.protocol import Json
from mjolnir.targets.kubernetes.manifest import CONTAINER
from mjolnir.targets.machine import Completed, Machine, run

_ANSWER_SECONDS = 30
_STDERR_TAIL_BYTES = 2000
_LOG_LINE = re.compile(r"^[EWI]\d{4} .*\n", re.MULTILINE)
# A proxy's 404 is NotFound too, but only the API server says what it did not find.
_NOT_FOUND = re.compile(r'^Error from server \(NotFound\): .*\w+ "[^"]+" not found$', re.MULTILINE)
_REFUSED = re.compile(
    r'^(Error from server \((Forbidden|BadRequest|Invalid|NotFound)\)|The Pod ".*" is invalid)',
    re.MULTILINE,
)
_EXITED = re.compile(r"command terminated with exit code \d+\n\Z")


@frozen
class Kubectl:
    """The user's kubectl. Each method raises Unavailable unless the cluster answers."""

    _clock: IReactorTime
    _local: Machine
    _settings: PodSettings

    def argv(self, *arguments: str) -> list[str]:
        where = [f"--context={self._settings.context}", f"--namespace={self._settings.namespace}"]
        return ["kubectl", *where, *arguments]

    async def get(self, kind: str, name: str) -> Json | None:
        """None if it certainly does not exist."""
        answer = await self._run("get", f"{kind}/{name}", "--output=json")
        if _NOT_FOUND.search(answer.stderr):
            return None
        return dict(orjson.loads(self._output(answer)))

    async def create(self, manifest: Json, *, dry_run: bool = False) -> None:
        """Does nothing if it exists. Raises Failed if the cluster refuses it."""
        flags = ["--validate=false", f"--dry-run={'server' if dry_run else 'none'}"]
        answer = await self._run("create", "--filename=-", *flags, stdin=orjson.dumps(manifest))
        if _REFUSED.search(answer.stderr):
            raise Failed(f"the cluster refused the pod: {answer.complaint}")
        if "(AlreadyExists)" not in answer.stderr:
            self._output(answer)

    async def delete(self, pod: str) -> None:
        """It only asks. Waiting is left to the caller, as kubectl would need to list and watch."""
        answer = await self._run("delete", f"pod/{pod}", "--wait=false")
        if not _NOT_FOUND.search(answer.stderr):
            self._output(answer)

    async def may(self, verb: str, resource: str) -> bool:
        kind, _, part = resource.partition("/")
        answer = await self._run("auth", "can-i", verb, kind, f"--subresource={part}")
        return not answer.stdout.startswith("no") and self._output(answer).startswith("yes")

    async def last_warning(self, pod: Json) -> str:
        """Only events tell why a volume or a network is not ready. Reading them is optional."""
        about = f"--field-selector=type=Warning,involvedObject.uid={pod['metadata']['uid']}"
        answer = await self._run("get", "events", about, "--output=jsonpath={.items[-1:].message}")
        return answer.stdout.strip() if answer.status == 0 else ""

    def inside(self, pod: str) -> Machine:
        return _Inside(self._local, self.argv("exec", f"pod/{pod}", f"--container={CONTAINER}"))

    async def _run(self, *arguments: str, stdin: bytes = b"") -> Completed:
        running = run(self._local, self.argv(*arguments), stdin)
        try:
            answer = await within(_ANSWER_SECONDS, self._clock, running)
        except TimeoutError:
            raise self._unavailable(f"no answer in {_ANSWER_SECONDS} s") from None
        return evolve(answer, stderr=_LOG_LINE.sub("", answer.stderr))

    def _output(self, answer: Completed) -> str:
        if answer.status != 0:
            raise self._unavailable(answer.complaint)
        return answer.stdout

    def _unavailable(self, why: str) -> Unavailable:
        return Unavailable(f"kubectl cannot use the context {self._settings.context!r}: {why}")


@frozen
class _Inside:
    _local: Machine
    _exec: Sequence[str]

    async def spawn(self, argv: Sequence[str], protocol: IProcessProtocol) -> None:
        await self._local.spawn([*self._exec, "--stdin", "--", *argv], _Exec(protocol))

    def terminal(self, argv: Sequence[str]) -> list[str]:
        return self._local.terminal([*self._exec, "--stdin", "--tty", "--", *argv])


class _Exec(proxyForInterface(IProcessProtocol)):  # type: ignore[misc]
    """A `kubectl exec`. Its last words tell its own exit status 1 from the command's."""

    def __init__(self, protocol: IProcessProtocol) -> None:
        self.original = protocol
        self._stderr = b""

    def childDataReceived(self, childFD: int, data: bytes) -> None:
        if childFD == 2:
            self._stderr = (self._stderr + data)[-_STDERR_TAIL_BYTES:]
        self.original.childDataReceived(childFD, data)

    def processEnded(self, reason: Failure) -> None:
        said = _LOG_LINE.sub("", self._stderr.decode(errors="replace"))
        if reason.check(ProcessTerminated) and not _EXITED.search(said):
            why = said.strip() or reason.getErrorMessage()
            reason = Failure(Unavailable(f"kubectl could not reach the pod: {why}"))
        self.original.processEnded(reason)
