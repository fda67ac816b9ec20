"""Making a session only once for each command id, whatever crashes in between."""

import hashlib
from collections.abc import Awaitable, Callable
from sqlite3 import Connection
from typing import Protocol, TypeVar

from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import Signal, now_ms
from mjolnir.model import codec
from mjolnir.model.errors import Conflict
from mjolnir.store.creations import Creation, add_creation, find_creation
from mjolnir.store.database import Database


class CreationAnswer(Protocol):
    @property
    def session_id(self) -> str: ...


A = TypeVar("A", bound=CreationAnswer)

# To be called inside the write that stores the session.
KeepAnswer = Callable[[Connection, CreationAnswer], None]


def keep_nothing(db: Connection, answer: CreationAnswer) -> None:
    """For a request that has no command id."""


class RepeatedRequests:
    def __init__(self, clock: IReactorTime, database: Database) -> None:
        self._clock = clock
        self._database = database
        self._under_way: set[str] = set()
        self._ended = Signal()

    async def once(
        self,
        command_id: str | None,
        request: object,
        answer_type: type[A],
        make: Callable[[KeepAnswer], Awaitable[A]],
    ) -> A:
        """What `make` answers, or what it answered when this request was first made."""
        if command_id is None:
            return await make(keep_nothing)
        digest = hashlib.sha256(codec.dumps([answer_type.__name__, request]).encode()).hexdigest()

        def keep(db: Connection, answer: CreationAnswer) -> None:
            made = answer.session_id, codec.dumps(answer), now_ms(self._clock)
            add_creation(db, Creation(command_id, digest, *made))

        await self._ended.until(lambda: command_id not in self._under_way)
        self._under_way.add(command_id)
        try:
            if (earlier := await self._database.read(find_creation, command_id)) is None:
                return await make(keep)
        finally:
            self._under_way.remove(command_id)
            self._ended.notify()
        if earlier.digest != digest:
            raise Conflict(
                f"the id {command_id!r} belongs to another request, which made the session "
                f"{earlier.session_id}"
            )
        return codec.loads(earlier.answer, answer_type)
