"""The collaborators that every agent's watcher shares."""

from collections.abc import Callable

from attrs import frozen
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import InThread
from mjolnir.monitor.adapters.base import Adapter, AgentHome, TranscriptFile
from mjolnir.monitor.interfaces import LazyPrices, ProcessSource
from mjolnir.monitor.visible_sessions import VisibleSessions
from mjolnir.monitor.watching.repositories import RepositoryReader
from mjolnir.store.database import Database


@frozen
class Context:
    clock: IReactorTime
    in_thread: InThread
    database: Database
    home: AgentHome
    prices: LazyPrices
    processes: ProcessSource
    git: RepositoryReader
    visible_sessions: VisibleSessions
    grew: Callable[[Adapter, TranscriptFile], object]
    """Told of each transcript once what it has gained has been read."""
