"""The store's threads, as a service."""

# mypy: allow-untyped-calls

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from attrs import frozen
from twisted.application.service import Service
from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IReactorFromThreads
from twisted.internet.threads import deferToThreadPool
from twisted.python.threadpool import ThreadPool

from mjolnir.store.database import Database
from mjolnir.store.schema import DAEMON_SCHEMA, migrations

T = TypeVar("T")
P = ParamSpec("P")


@frozen
class Threads:
    """An `InThread` that runs on one pool."""

    reactor: IReactorFromThreads
    pool: ThreadPool

    def __call__(
        self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
    ) -> Deferred[T]:
        return deferToThreadPool(self.reactor, self.pool, function, *args, **kwargs)


class StoreService(Service):
    """Nothing opens until it starts, since neither threads nor SQLite survive twistd's fork."""

    def __init__(self, reactor: Any, path: str, schema: str = DAEMON_SCHEMA) -> None:
        self._schema = schema
        self._writer = ThreadPool(1, 1, "store-writer")
        self._readers = ThreadPool(1, 3, "store-reader")
        self.database = Database(
            path, Threads(reactor, self._writer), Threads(reactor, self._readers)
        )

    def startService(self) -> None:
        super().startService()
        self.database.open(migrations(self._schema))
        self._writer.start()
        self._readers.start()

    def stopService(self) -> None:
        super().stopService()
        self._writer.stop()
        self._readers.stop()
        self.database.close()
