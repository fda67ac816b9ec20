"""Wiring for whoever looks after the daemon: backups and metrics."""

from collections.abc import Sequence
from pathlib import Path

from attrs import frozen
from twisted.application.service import IService

from mjolnir.api.control.backups import BackupsResource
from mjolnir.api.control.metrics import MetricsResource
from mjolnir.daemon.foundation import Foundation
from mjolnir.daemon.running import Running
from mjolnir.daemon.sessions import SessionsPart
from mjolnir.daemon.wiki import index_file
from mjolnir.ledger.service import Ledger
from mjolnir.monitor.board import Board
from mjolnir.sessions.backups import Backups
from mjolnir.sessions.tally import Tally


@frozen
class OperatingPart:
    control_resources: Sequence[object]
    control_pages: Sequence[object]
    """Served outside the control API's prefix."""
    service: IService
    """It starts after the sessions' own."""


def wire_operating(
    foundation: Foundation, sessions: SessionsPart, board: Board, ledger: Ledger
) -> OperatingPart:
    reactor, database, registry = foundation.reactor, foundation.database, sessions.registry
    data, wiki = Path(foundation.locations.data_dir), Path(index_file(foundation))
    backups = Backups(reactor, database, registry, sessions.runner, sessions.spool, data, wiki)
    tally = Tally(foundation.reactor, database, sessions.feed)
    metrics = MetricsResource(foundation.in_thread, database, registry, tally, board, ledger)
    return OperatingPart([BackupsResource(backups)], [metrics], Running(reactor, tally))
