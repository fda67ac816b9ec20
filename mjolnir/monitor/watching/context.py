"""What every agent's watcher is given."""

from collections.abc import Callable

from attrs import frozen
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import InThread
from mjolnir.monitor.adapters.base import Adapter, Home, Transcript
from mjolnir.monitor.boundaries import LazyPrices, ProcessSource
from mjolnir.monitor.roster import Roster
from mjolnir.monitor.watching.repositories import Git
from mjolnir.store.database import Database


@frozen
class Context:
    clock: IReactorTime
    in_thread: InThread
    database: Database
    home: Home
    prices: LazyPrices
    processes: ProcessSource
    git: Git
    roster: Roster
    grew: Callable[[Adapter, Transcript], object]
    """Told of each transcript once what it has gained has been read."""
