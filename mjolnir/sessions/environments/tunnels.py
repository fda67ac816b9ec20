"""Reaching a session's ports and its terminal, through a tunnel to its worker."""

from contextlib import AbstractAsyncContextManager, suppress
from functools import partial

from attrs import frozen
from cattrs import BaseValidationError, structure
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import within
from mjolnir.model.errors import Conflict, Failed, Refusal, Unavailable
from mjolnir.model.session import Phase
from mjolnir.protocol import Json
from mjolnir.protocol.tunnel import Channel
from mjolnir.relay.tunnel import WorkerTunnel, result_of
from mjolnir.sessions.session import Session
from mjolnir.system.worker_directory import SOCKET_NAME
from mjolnir.targets.kinds import Targets

# A suspend must not wait long for what it only mentions.
_GLANCE_SECONDS = 5


@frozen
class ListeningPort:
    port: int
    program: str


@frozen
class Running:
    """What would end with the session's worker, beside its agent."""

    ports: tuple[ListeningPort, ...] = ()
    terminal_programs: tuple[str, ...] = ()
    terminal_clients: int = 0

    @property
    def names(self) -> tuple[str, ...]:
        serving = {each.program for each in self.ports}
        return (
            *(f"{each.program} on port {each.port}" for each in self.ports),
            *(f"{each} in the terminal" for each in self.terminal_programs if each not in serving),
        )


class Tunnels:
    def __init__(self, clock: IReactorTime, targets: Targets) -> None:
        self._clock = clock
        self._targets = targets
        self._open: dict[tuple[str, int], WorkerTunnel] = {}

    def connect(self, session: Session, port: int) -> AbstractAsyncContextManager[Channel]:
        return self._channel(session, {"method": "connect", "port": port})

    def terminal(
        self, session: Session, rows: int, columns: int
    ) -> AbstractAsyncContextManager[Channel]:
        return self._channel(session, {"method": "terminal", "rows": rows, "columns": columns})

    async def resize(self, session: Session, rows: int, columns: int) -> None:
        async with self._channel(session, {"method": "resize", "rows": rows, "columns": columns}):
            pass

    async def ports(self, session: Session) -> tuple[ListeningPort, ...]:
        return (await self._ask(session, "ports")).ports

    async def running(self, session: Session) -> Running:
        """Nothing, if its worker cannot say so at once."""
        if session.snapshot.is_attached:
            with suppress(Refusal, TimeoutError):
                return await within(_GLANCE_SECONDS, self._clock, self._ask(session, "running"))
        return Running()

    async def is_in_use(self, session: Session) -> bool:
        """Whether a person has its terminal open, or has left a program running there."""
        running = await self.running(session)
        return bool(running.terminal_clients or running.terminal_programs)

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()

    async def _ask(self, session: Session, method: str) -> Running:
        async with self._channel(session, {"method": method}) as channel:
            try:
                return structure(result_of(channel), Running)
            except BaseValidationError:
                raise Failed("the session's worker gave an answer that was not expected") from None

    def _channel(self, session: Session, request: Json) -> AbstractAsyncContextManager[Channel]:
        phase = session.record.phase
        if not phase.is_live:
            advice = "; resume it" if phase is Phase.SUSPENDED else ""
            kind = Unavailable if phase.is_starting else Conflict
            raise kind(f"this session is {phase.description}, so nothing runs in it{advice}")
        key = session.id, session.record.epoch
        if key not in self._open:
            environment = session.environment
            socket = f"{environment.worker_directory(session.id)}/{SOCKET_NAME}"
            self._open[key] = WorkerTunnel(
                self._clock,
                partial(self._targets.of(environment).connect, socket),
                {"session_id": session.id, "epoch": session.record.epoch},
                lambda: self._open.pop(key).close(),
            )
        return self._open[key].channel(request)
