"""The frames that wait for one client. One that falls behind gets only the latest of each."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Protocol

from mjolnir.concurrency import Signal

# Each is a reference to text that the cache holds too, unless it tells of a departure.
MOST_OWED = 100_000


class HubClient(Protocol):
    @property
    def full(self) -> bool: ...

    def send(self, text: str) -> None: ...

    async def room(self) -> None: ...

    def abort(self) -> None: ...


class ClientOutbox:
    def __init__(self, client: HubClient) -> None:
        self._client = client
        self._owed: OrderedDict[Hashable, str] = OrderedDict()
        self._behind = Signal()

    def put(self, subject: Hashable | None, text: str) -> None:
        """Never waits. Text with no subject is not worth keeping for later."""
        if not (self._owed or self._client.full):
            self._client.send(text)
        elif len(self._owed) >= MOST_OWED:
            self._owed.clear()
            self._client.abort()
        elif subject is not None:
            self._owed[subject] = text
            self._behind.notify()

    async def catch_up(self) -> None:
        """Runs until it is cancelled."""
        while True:
            await self._behind.until(lambda: self._owed)
            await self._client.room()
            while self._owed and not self._client.full:
                self._client.send(self._owed.popitem(last=False)[1])
