"""Wiring for sessions that pass between a terminal and the daemon."""

from collections.abc import Sequence

from mjolnir.api.control.handoff import HandoffResource
from mjolnir.api.control.imports import ImportsResource
from mjolnir.daemon.foundation import Foundation
from mjolnir.daemon.sessions import SessionsPart
from mjolnir.fleet.adoption.service import Adoption
from mjolnir.fleet.adoption.terminal import TerminalGuard
from mjolnir.monitor.watching.processes import watched_ancestor
from mjolnir.sessions.handoffs import Handoffs
from mjolnir.sessions.imports import Imports


def wire_adoption(foundation: Foundation, sessions: SessionsPart) -> Sequence[object]:
    """Its resources."""
    locations, ancestor = foundation.locations, watched_ancestor(foundation.environ)
    imports = Imports(foundation.database, sessions.registry, sessions.runner)
    adoption = Adoption(
        foundation.reactor,
        foundation.in_thread,
        foundation.database,
        foundation.configuration,
        sessions.launcher,
        imports,
        {**foundation.environ, "HOME": locations.home},
        locations.data_dir,
        ancestor,
    )
    sessions.extensions.add(TerminalGuard(foundation.in_thread, locations.home, ancestor))
    handoffs = Handoffs(foundation.configuration, sessions.jobs, sessions.runner, locations.home)
    return [
        ImportsResource(adoption, imports, sessions.creations),
        HandoffResource(sessions.registry, handoffs),
    ]
