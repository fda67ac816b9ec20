"""Wiring for whoever looks after the daemon: backups and metrics."""

from collections.abc import Sequence
from pathlib import Path

from attrs import frozen
from twisted.application.service import IService

from mjolnir.api.control.daemon import BackupsResource
from mjolnir.api.control.metrics import MetricsResource
from mjolnir.api.monitor.debug import BundleResource, ProfilesResource
from mjolnir.daemon.foundation import Foundation
from mjolnir.daemon.running import Running
from mjolnir.daemon.wiring.sessions import SessionsPart
from mjolnir.daemon.wiring.wiki import index_file
from mjolnir.ledger.service import Ledger
from mjolnir.monitor.session_table import SessionTable
from mjolnir.sessions.conversation.turn_counts import TurnCounts
from mjolnir.sessions.upkeep.backups import Backups


@frozen
class OperatingPart:
    control_resources: Sequence[object]
    control_pages: Sequence[object]
    """Served outside the control API's prefix."""
    service: IService
    """It starts after the sessions' own."""


def wire_operating(
    foundation: Foundation, sessions: SessionsPart, session_table: SessionTable, ledger: Ledger
) -> OperatingPart:
    reactor, database, registry = foundation.reactor, foundation.database, sessions.registry
    data, wiki = Path(foundation.locations.data_dir), Path(index_file(foundation))
    backups = Backups(
        reactor, database, registry, sessions.runner, sessions.temporary_files, data, wiki
    )
    turn_counts = TurnCounts(foundation.reactor, database, sessions.feed)
    metrics = MetricsResource(
        foundation.in_thread, database, registry, turn_counts, session_table, ledger
    )
    return OperatingPart([BackupsResource(backups)], [metrics], Running(reactor, turn_counts))


def wire_debug(foundation: Foundation) -> Sequence[object]:
    """Resources for the monitor's listeners."""

    def build() -> bytes:
        from mjolnir.diagnostics.bundle import build_bundle

        return build_bundle(foundation.locations, foundation.environ)

    return [
        BundleResource(foundation.in_thread, build),
        ProfilesResource(foundation.reactor, foundation.in_thread),
    ]
