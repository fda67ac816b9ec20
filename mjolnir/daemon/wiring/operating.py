"""Wiring for whoever looks after the daemon: backups, metrics and diagnostics."""

from pathlib import Path

from mjolnir.api.control.daemon import BackupsResource
from mjolnir.api.control.metrics import MetricsResource
from mjolnir.api.monitor.debug import BundleResource, ProfilesResource
from mjolnir.daemon.wiring.part import Part
from mjolnir.daemon.wiring.wiki import index_file
from mjolnir.ledger.service import Ledger
from mjolnir.monitor.session_table import SessionTable
from mjolnir.sessions.conversation.turn_counts import TurnCounts
from mjolnir.sessions.foundation import Foundation
from mjolnir.sessions.service import Sessions
from mjolnir.sessions.upkeep.backups import Backups


def wire_operating(
    foundation: Foundation, sessions: Sessions, session_table: SessionTable, ledger: Ledger
) -> Part:
    reactor, database, registry = foundation.reactor, foundation.database, sessions.registry
    data, wiki = Path(foundation.locations.data_dir), Path(index_file(foundation))
    backups = Backups(
        reactor, database, registry, sessions.lifecycle.runner, sessions.temporary_files, data, wiki
    )
    turn_counts = TurnCounts(foundation.reactor, database, sessions.feed)
    metrics = MetricsResource(
        foundation.in_thread, database, registry, turn_counts, session_table, ledger
    )

    def build_diagnostics() -> bytes:
        from mjolnir.diagnostics.bundle import build_bundle

        return build_bundle(foundation.locations, foundation.environ)

    return Part(
        control=[BackupsResource(backups)],
        pages=[metrics],
        monitor=[
            BundleResource(foundation.in_thread, build_diagnostics),
            ProfilesResource(reactor, foundation.in_thread),
        ],
        services=[turn_counts],
    )
