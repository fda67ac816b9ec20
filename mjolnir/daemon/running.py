"""Adapters from a part with `start` and `stop` to a Twisted service, stopped in order."""

# mypy: allow-untyped-calls

from typing import Any, Protocol

from twisted.application.service import MultiService, Service
from twisted.internet.defer import Deferred, maybeDeferred
from twisted.logger import Logger

_log = Logger()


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
        self._reactor.callWhenRunning(self._start)

    def _start(self) -> object:
        with _log.failuresHandled("{part} could not start", part=type(self._part).__name__):
            return self._part.start()
        return None

    def stopService(self) -> Deferred[None]:
        super().stopService()
        return Deferred.fromCoroutine(self._part.stop())


class InOrder(MultiService):
    """Each service has stopped before the one that it stands on is asked to."""

    def stopService(self) -> Deferred[None]:
        async def stop() -> None:
            for service in reversed(list(self)):
                # One that fails must not leave the store's threads keeping the process alive.
                with _log.failuresHandled("{service} did not stop cleanly", service=service):
                    await maybeDeferred(service.stopService)

        self.running = False
        return Deferred.fromCoroutine(stop())
