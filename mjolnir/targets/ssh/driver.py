"""Sessions that run directly on an SSH host, as the user who logs in."""

import json
import posixpath
from collections.abc import Awaitable, Callable

from twisted.internet.interfaces import IProcessProtocol, IProtocol

from mjolnir.model.errors import Failed, Refusal
from mjolnir.targets.driver import Directories
from mjolnir.targets.machine import Machine, require_version, run
from mjolnir.targets.site import Health, Size, TargetSite
from mjolnir.targets.worker_code import PYTHON, WorkerCode, WorkerProgram

_NOT_FOUND = 127
# It is written for any Python 3, so that one which is too old can say so.
_DESCRIBE_HOST = """
import json, os, shutil, sys
problems, path = [], sys.argv[1]
if sys.version_info < (3, 9):
    problems.append("python3 is version %d.%d, and 3.9 or later is needed" % sys.version_info[:2])
if not shutil.which("git"):
    problems.append("git is not installed")
while not os.path.lexists(path):
    path = os.path.dirname(path)
if not (os.path.isdir(path) and os.access(path, os.W_OK | os.X_OK)):
    problems.append("workspace_prefix cannot be used: %s is not a writable directory" % path)
memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
print(json.dumps([problems, os.cpu_count() or 1, memory]))
"""


class SshDriver:
    """The driver for a bare SSH host, shared by its sessions, as is the worker's archive."""

    def __init__(
        self, machine: Machine, site: TargetSite, program: Callable[[], Awaitable[WorkerProgram]]
    ) -> None:
        self._machine = machine
        self._prefix = site.machine.workspace_prefix
        self._program = program
        self._worker_code: WorkerCode | None = None

    async def check(self) -> Health:
        try:
            described = await run(
                self._machine, [*PYTHON, "-c", _DESCRIBE_HOST, await self._root()]
            )
            if described.status == _NOT_FOUND:
                git = await run(self._machine, ["git", "--version"])
                lacks = "python3 and git are" if git.status == _NOT_FOUND else "python3 is"
                return Health(f"{lacks} not installed")
            problems, cpus, memory = json.loads(described.checked("run python3").splitlines()[-1])
            if not problems:
                await require_version(self._machine, "git")
        except Refusal as error:
            return Health(str(error))
        return Health("; ".join(problems) or None, Size(cpus, memory))

    async def directories(self) -> Directories:
        root = await self._root()
        return Directories(*(posixpath.join(root, name) for name in Directories._fields))

    async def provision(self, progress: Callable[[str], None]) -> None:
        progress("Connecting to the host")
        await (await self._install()).confirm()

    async def spawn(self, job: str, protocol: IProcessProtocol) -> None:
        await (await self._install()).spawn(job, protocol)

    async def connect(self, socket_path: str, protocol: IProtocol) -> None:
        await (await self._install()).connect(socket_path, protocol)

    async def release(self) -> None:
        """Nothing was taken that other sessions do not share."""

    def terminal(self, directory: str) -> list[str]:
        script = 'cd -- "$1" && exec "${SHELL:-sh}" -l'
        return self._machine.terminal(["sh", "-c", script, "sh", directory])

    async def _root(self) -> str:
        if not posixpath.isabs(prefix := self._prefix):
            found = await run(self._machine, ["sh", "-c", 'printf %s "$HOME"'])
            if not posixpath.isabs(home := found.checked("find the home directory")):
                raise Failed("HOME is not set on the host, so workspace_prefix must be absolute")
            self._prefix = home if prefix == "~" else posixpath.join(home, prefix)
        return posixpath.normpath(self._prefix)

    async def _install(self) -> WorkerCode:
        programs = posixpath.join(await self._root(), "programs")
        self._worker_code = self._worker_code or WorkerCode(self._machine, self._program, programs)
        return self._worker_code
