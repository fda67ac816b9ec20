"""As many connections to one host as its commands need."""

from collections.abc import Callable

from attrs import define
from twisted.internet.defer import CancelledError
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import Signal, Tasks, uninterrupted, within
from mjolnir.model.errors import Unavailable
from mjolnir.targets.ssh.command import RemoteCommand
from mjolnir.targets.ssh.dial_limit import TIMEOUT_SECONDS, DialLimit
from mjolnir.targets.ssh.interfaces import ConnectionFull, SshClient, SshConnection

# sshd allows ten. `ssh` keeps one for itself, and one that has just ended may still be counted.
COMMANDS_PER_CONNECTION = 8


@define(eq=False)
class _Share:
    """A connection, or the promise of one, and how much of it is taken."""

    connection: SshConnection | None = None
    problem: Exception | None = None
    taken: int = 0
    room: int = COMMANDS_PER_CONNECTION
    has_served: bool = False


class Pool:
    def __init__(self, clock: IReactorTime, client: SshClient, gate: DialLimit) -> None:
        self._clock = clock
        self._client = client
        self._gate = gate
        self._shares: list[_Share] = []
        self._changed = Signal()
        self._dialling, self._closing = Tasks(), Tasks()

    async def start(self, new_command: Callable[[], RemoteCommand]) -> None:
        while not await self._start_on(self._take(), new_command()):
            pass

    async def close(self) -> None:
        await self._dialling.stop()
        for share in list(self._shares):
            self._drop(share)
        await self._closing.stop()

    async def _start_on(self, share: _Share, command: RemoteCommand) -> bool:
        """False if the host allows fewer commands than expected, and this should go elsewhere."""
        try:
            await self._changed.until(lambda: share.connection or share.problem)
            if share.problem is not None:
                raise share.problem
            has_started = await self._begin(share, command)
        except BaseException:
            self._give_back(share)
            raise
        if has_started:
            share.has_served = True
            command.when_ended(lambda: self._give_back(share, is_suspect=command.was_lost))
        else:
            self._give_back(share)
        return has_started

    async def _begin(self, share: _Share, command: RemoteCommand) -> bool:
        assert share.connection is not None
        try:
            await within(TIMEOUT_SECONDS, self._clock, share.connection.start(command))
        except (Unavailable, TimeoutError) as error:
            if isinstance(error, ConnectionFull) and (share.taken > 1 or share.has_served):
                share.room = min(share.room, share.taken - 1)
                return False
            share.room = 0
            raise self._gate.failed(error) from error
        return True

    def _take(self) -> _Share:
        for share in self._shares:
            if share.taken < share.room:
                share.taken += 1
                return share
        self._shares.append(share := _Share(taken=1))
        self._dialling.start("an SSH login", self._dial(share))
        return share

    async def _dial(self, share: _Share) -> None:
        def lost() -> None:
            if share.connection is not None and share in self._shares:
                self._gate.connection_ended()
                self._drop(share)

        try:
            share.connection = await self._gate.attempt(lambda: self._client.connect(lost))
        except Exception as error:
            is_closing = isinstance(error, CancelledError)
            share.problem = Unavailable("the SSH connection was closed") if is_closing else error
            self._drop(share)
        self._changed.notify()

    def _give_back(self, share: _Share, is_suspect: bool = False) -> None:
        share.taken -= 1
        if is_suspect:
            share.room = 0
            self._gate.connection_ended()
        if share.taken == 0 and share.connection is not None:
            # One spare is kept, so that the next command needs no login.
            spares = [each for each in self._shares if each.taken == 0 and each.room]
            if spares != [share]:
                self._drop(share)

    def _drop(self, share: _Share) -> None:
        if share in self._shares:
            self._shares.remove(share)
            if share.connection is not None:
                self._closing.start("an SSH logout", _close(share.connection))


async def _close(connection: SshConnection) -> None:
    await uninterrupted(connection.close())
