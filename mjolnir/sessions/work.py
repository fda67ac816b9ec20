"""Looking at the work in a live checkout."""

from typing import IO

from mjolnir.model.errors import Conflict
from mjolnir.model.session import Environment
from mjolnir.sessions.jobs import Jobs
from mjolnir.sessions.session import Session
from mjolnir.sessions.spool import Spool
from mjolnir.worker.wire import Json


class Work:
    def __init__(self, jobs: Jobs, spool: Spool) -> None:
        self._jobs = jobs
        self._spool = spool

    async def diff(self, session: Session, base: str | None) -> tuple[IO[bytes], Json]:
        """The patch, and which commits it lies between."""
        return await self._collect(session, "diff", base=base)

    async def _collect(self, session: Session, job: str, **more: object) -> tuple[IO[bytes], Json]:
        environment = live_environment(session)
        request = {"checkout": environment.checkout, **more}
        async with self._spool.collecting() as file:
            result = await self._jobs.run(environment, job, request, sink=self._spool.sink(file))
        return file, result


def live_environment(session: Session) -> Environment:
    environment = session.snapshot.environment
    if environment is None or environment.checkout is None:
        raise Conflict(f"this session is {session.snapshot.lifecycle} and has no live checkout")
    return environment
