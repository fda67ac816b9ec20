"""Wiring for sub-agents and the oracle."""

from collections.abc import Sequence

from attrs import frozen
from twisted.application.service import IService

from mjolnir.api.control.subagents import SubagentsResource
from mjolnir.daemon.foundation import Foundation
from mjolnir.daemon.running import Running
from mjolnir.daemon.sessions import SessionsPart
from mjolnir.delegation.choices import Choices
from mjolnir.delegation.extension import Delegation
from mjolnir.delegation.reports import Reports
from mjolnir.delegation.shelves import Shelves
from mjolnir.delegation.shepherd import Shepherd
from mjolnir.delegation.subagents import Subagents
from mjolnir.delegation.tools import AgentTools


@frozen
class DelegationPart:
    resources: Sequence[object]
    # It starts after the sessions' own, and so stops before it.
    service: IService


def wire_delegation(foundation: Foundation, sessions: SessionsPart) -> DelegationPart:
    reactor, registry, helpers = foundation.reactor, sessions.registry, sessions.helpers
    choices = Choices(foundation.database, sessions.models)
    reports = Reports(sessions.post)
    shepherd = Shepherd(reactor, registry, helpers, sessions.prompts, sessions.transcripts, reports)
    subagents = Subagents(
        foundation.configuration, helpers, sessions.post, sessions.work, choices, reports, shepherd
    )
    shelves = Shelves(sessions.jobs, sessions.spool, sessions.vault)
    tools = AgentTools(subagents, reports, sessions.work, foundation.in_thread)
    sessions.extensions.add(Delegation(registry, choices, subagents, reports, shelves, tools))
    return DelegationPart([SubagentsResource(registry, subagents)], Running(reactor, shepherd))
