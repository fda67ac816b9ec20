"""What the `wiring` modules build on. Only they see these: a class gets the members it needs."""

import os
from collections.abc import Mapping
from typing import Any

from attrs import frozen

from mjolnir.concurrency import InThread
from mjolnir.disk_reserve import DiskReserve
from mjolnir.locations import Locations
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.extensions import Extensions
from mjolnir.sessions.feed import Feed
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.upkeep.disk_space import DiskSpace
from mjolnir.sessions.work.checkpoint_store import CheckpointStore
from mjolnir.sessions.work.temporary_files import TemporaryFiles
from mjolnir.sessions.workspaces import Workspaces
from mjolnir.store.database import Database


@frozen
class Foundation:
    reactor: Any
    in_thread: InThread
    locations: Locations
    environ: Mapping[str, str]
    umask: int
    database: Database
    configuration: Configuration


class SessionsCore:
    """What every sub-package of `sessions` shares."""

    def __init__(self, base: Foundation) -> None:
        data = base.locations.data_dir
        self.feed = Feed()
        self.registry = Registry(base.reactor, base.database, self.feed)
        self.extensions = Extensions()
        self.workspaces = Workspaces(base.reactor, base.database)
        self.temporary_files = TemporaryFiles(os.path.join(data, "spool"), base.in_thread)
        self.checkpoint_store = CheckpointStore(data)
        self.disk = DiskSpace(base.reactor, base.in_thread, self.feed, DiskReserve(data))
