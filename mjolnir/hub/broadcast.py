"""Telling all of a workspace's clients the same news, at little more cost than telling one."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from twisted.internet.interfaces import IReactorTime

from mjolnir.hub.outbox import BATCH_CHARACTERS, ClientOutbox, News
from mjolnir.web.websocket import framed

GATHER_SECONDS = 0.005


class Broadcast:
    """News after a lull goes at once. What follows is gathered, for one write to each client."""

    def __init__(self, clock: IReactorTime) -> None:
        self._clock = clock
        self._clients: list[ClientOutbox] = []
        self._news: list[News] = []
        self._characters = 0
        self._is_gathering = False

    @contextmanager
    def including(self, client: ClientOutbox) -> Iterator[None]:
        """It hears nothing that was told before."""
        self._send()
        self._clients.append(client)
        try:
            yield
        finally:
            self._clients.remove(client)

    def tell(self, subject: Hashable | None, text: str) -> None:
        if not self._clients:
            return
        self._news.append((subject, text))
        self._characters += len(text)
        if not self._is_gathering:
            self._send_and_gather()
        elif self._characters >= BATCH_CHARACTERS:
            self._send()

    def _send_and_gather(self) -> None:
        self._is_gathering = bool(self._news)
        if self._is_gathering:
            self._clock.callLater(GATHER_SECONDS, self._send_and_gather)
            self._send()

    def _send(self) -> None:
        news, self._news, self._characters = self._news, [], 0
        if news:
            data = framed(text for _, text in news)
            for client in self._clients:
                client.put_all(news, data)
