"""Wiring for sessions that pass between a terminal and the daemon."""

from mjolnir.adoption.service import Adoption
from mjolnir.adoption.terminal import TerminalGuard
from mjolnir.api.control.adoption import HandoffResource, ImportsResource
from mjolnir.daemon.wiring.part import Part
from mjolnir.monitor.watching.processes import watched_ancestor
from mjolnir.sessions.conversation.terminal_handoffs import Handoffs
from mjolnir.sessions.foundation import Foundation
from mjolnir.sessions.service import Sessions
from mjolnir.sessions.starting.imports import Imports


def wire_adoption(foundation: Foundation, sessions: Sessions) -> Part:
    locations, ancestor = foundation.locations, watched_ancestor(foundation.environ)
    imports = Imports(foundation.database, sessions.registry, sessions.lifecycle.runner)
    adoption = Adoption(
        foundation.reactor,
        foundation.in_thread,
        foundation.database,
        foundation.configuration,
        sessions.starting.creator,
        imports,
        {**foundation.environ, "HOME": locations.home},
        locations.data_dir,
        ancestor,
    )
    sessions.extensions.add(TerminalGuard(foundation.in_thread, locations.home, ancestor))
    handoffs = Handoffs(
        foundation.configuration,
        sessions.environments.jobs,
        sessions.lifecycle.runner,
        locations.home,
    )
    resources = [
        ImportsResource(adoption, imports, sessions.starting.repeated_requests),
        HandoffResource(sessions.registry, handoffs),
    ]
    return Part(control=resources)
