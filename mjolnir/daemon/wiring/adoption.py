"""Wiring for sessions that pass between a terminal and the daemon."""

from collections.abc import Sequence

from mjolnir.adoption.service import Adoption
from mjolnir.adoption.terminal import TerminalGuard
from mjolnir.api.control.adoption import HandoffResource, ImportsResource
from mjolnir.daemon.foundation import Foundation
from mjolnir.daemon.wiring.sessions import SessionsPart
from mjolnir.monitor.watching.processes import watched_ancestor
from mjolnir.sessions.conversation.terminal_handoffs import Handoffs
from mjolnir.sessions.starting.imports import Imports


def wire_adoption(foundation: Foundation, sessions: SessionsPart) -> Sequence[object]:
    """Its resources."""
    locations, ancestor = foundation.locations, watched_ancestor(foundation.environ)
    imports = Imports(foundation.database, sessions.registry, sessions.runner)
    adoption = Adoption(
        foundation.reactor,
        foundation.in_thread,
        foundation.database,
        foundation.configuration,
        sessions.creator,
        imports,
        {**foundation.environ, "HOME": locations.home},
        locations.data_dir,
        ancestor,
    )
    sessions.extensions.add(TerminalGuard(foundation.in_thread, locations.home, ancestor))
    handoffs = Handoffs(foundation.configuration, sessions.jobs, sessions.runner, locations.home)
    return [
        ImportsResource(adoption, imports, sessions.repeated_requests),
        HandoffResource(sessions.registry, handoffs),
    ]
