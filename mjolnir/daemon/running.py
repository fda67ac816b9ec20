"""A part with `start` and `stop`, as a service."""

# mypy: allow-untyped-calls

from typing import Any, Protocol

from twisted.application.service import Service
from twisted.internet.defer import Deferred


class Startable(Protocol):
    def start(self) -> object: ...

    async def stop(self) -> None: ...


class Running(Service):
    """It starts with the reactor, and so after twistd's fork."""

    def __init__(self, reactor: Any, part: Startable) -> None:
        self._reactor = reactor
        self._part = part

    def startService(self) -> None:
        super().startService()
        self._reactor.callWhenRunning(self._part.start)

    def stopService(self) -> Deferred[None]:
        super().stopService()
        return Deferred.fromCoroutine(self._part.stop())
