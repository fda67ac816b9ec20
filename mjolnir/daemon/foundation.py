"""What every part of the daemon is built on."""

from collections.abc import Mapping
from typing import Any

from attrs import frozen

from mjolnir.concurrency import InThread
from mjolnir.locations import Locations
from mjolnir.sessions.configuration import Configuration
from mjolnir.store.database import Database


@frozen
class Foundation:
    """Only wiring sees this. A part is handed the members that it needs."""

    reactor: Any
    in_thread: InThread
    locations: Locations
    environ: Mapping[str, str]
    umask: int
    database: Database
    configuration: Configuration
