"""The frames that wait for one client. One that falls behind gets only the latest of each."""

from collections import OrderedDict
from collections.abc import Hashable, Iterator, Sequence
from typing import Protocol

from mjolnir.concurrency import Signal
from mjolnir.web.websocket import framed

# Each is a reference to text that the cache holds too, unless it tells of a departure.
MOST_OWED = 100_000
# A client that stops reading can be left holding one whole batch.
BATCH_CHARACTERS = 2**18

# What a frame is about, and its text.
News = tuple[Hashable | None, str]


class HubClient(Protocol):
    @property
    def full(self) -> bool: ...

    def send(self, text: str) -> None: ...

    def send_framed(self, data: bytes) -> None: ...

    async def room(self) -> None: ...

    def abort(self) -> None: ...


class ClientOutbox:
    def __init__(self, client: HubClient) -> None:
        self._client = client
        self._owed: OrderedDict[Hashable | None, str] = OrderedDict()
        self._behind = Signal()

    def put(self, subject: Hashable | None, text: str) -> None:
        """Never waits. Text with no subject is not worth keeping for later."""
        if self._is_behind:
            self._owe([(subject, text)])
        else:
            self._client.send(text)

    def put_all(self, news: Sequence[News], data: bytes) -> None:
        """`data` is all of it, framed, for a client that is not behind."""
        if self._is_behind:
            self._owe(news)
        else:
            self._client.send_framed(data)

    async def catch_up(self) -> None:
        """Runs until it is cancelled."""
        while True:
            await self._behind.until(lambda: self._owed)
            await self._client.room()
            while self._owed and not self._client.full:
                self._client.send_framed(framed(self._take_batch()))

    @property
    def _is_behind(self) -> bool:
        return bool(self._owed) or self._client.full

    def _owe(self, news: Sequence[News]) -> None:
        self._owed.update(news)
        self._owed.pop(None, None)
        if len(self._owed) > MOST_OWED:
            self._owed.clear()
            self._client.abort()
        self._behind.notify()

    def _take_batch(self) -> Iterator[str]:
        characters = 0
        while self._owed and characters < BATCH_CHARACTERS:
            _, text = self._owed.popitem(last=False)
            characters += len(text)
            yield text
