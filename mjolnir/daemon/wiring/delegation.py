"""Wiring for sub-agents and the oracle."""

from collections.abc import Sequence
from pathlib import Path

from attrs import frozen
from twisted.application.service import IService

from mjolnir.api.control.delegation import MemoryResource, ReviewResource, SubagentsResource
from mjolnir.daemon.foundation import Foundation
from mjolnir.daemon.running import Running
from mjolnir.daemon.wiring.sessions import SessionsPart
from mjolnir.delegation.choices import Choices
from mjolnir.delegation.extension import Delegation
from mjolnir.delegation.memory.extension import ProjectMemory
from mjolnir.delegation.memory.replicas import Memory
from mjolnir.delegation.memory.tools import MemoryTools
from mjolnir.delegation.report_directories import ReportDirectories
from mjolnir.delegation.reports import Reports
from mjolnir.delegation.review.commits import Commits
from mjolnir.delegation.review.extension import PushReview
from mjolnir.delegation.review.reviewers import Reviewers
from mjolnir.delegation.review.reviews import Reviews
from mjolnir.delegation.review.runner import ReviewRunner
from mjolnir.delegation.review.tools import ReviewTools
from mjolnir.delegation.subagent_supervisor import SubagentSupervisor
from mjolnir.delegation.subagents import Subagents
from mjolnir.delegation.tools import AgentTools
from mjolnir.wiki.agent_tools import HistoryTools
from mjolnir.wiki.service import Wiki


@frozen
class DelegationPart:
    resources: Sequence[object]
    # It starts after the sessions' own, and so stops before it.
    service: IService


def wire_delegation(foundation: Foundation, sessions: SessionsPart) -> DelegationPart:
    reactor, registry, helpers = foundation.reactor, sessions.registry, sessions.helpers
    choices = Choices(foundation.database, sessions.models)
    reports = Reports(sessions.mail)
    subagent_supervisor = SubagentSupervisor(
        reactor, registry, helpers, sessions.prompts, sessions.transcripts, reports
    )
    subagents = Subagents(
        foundation.configuration,
        helpers,
        sessions.mail,
        sessions.work,
        choices,
        reports,
        subagent_supervisor,
    )
    report_directories = ReportDirectories(
        sessions.jobs, sessions.temporary_files, sessions.checkpoint_store
    )
    tools = AgentTools(subagents, reports, sessions.work, foundation.in_thread)
    sessions.extensions.add(
        Delegation(registry, choices, subagents, reports, report_directories, tools)
    )
    return DelegationPart(
        [SubagentsResource(registry, subagents)], Running(reactor, subagent_supervisor)
    )


def wire_memory(foundation: Foundation, sessions: SessionsPart, wiki: Wiki) -> Sequence[object]:
    """Before delegation, whose instructions to a child must come last."""
    projects = Path(foundation.locations.data_dir, "projects")
    memory = Memory(projects, foundation.database, sessions.jobs, foundation.in_thread)
    sessions.extensions.add(ProjectMemory(memory, MemoryTools(memory), HistoryTools(wiki).tools))
    return [MemoryResource(sessions.registry, memory)]


@frozen
class ReviewPart:
    resources: Sequence[object]
    # They start after the sessions' own, and so stop before it.
    services: Sequence[IService]


def wire_review(foundation: Foundation, sessions: SessionsPart) -> ReviewPart:
    reactor, database, registry = foundation.reactor, foundation.database, sessions.registry
    configuration = foundation.configuration
    choices, commits = Choices(database, sessions.models), Commits(sessions.jobs)
    reviewers = Reviewers(
        reactor,
        configuration,
        registry,
        sessions.helpers,
        sessions.prompts,
        sessions.transcripts,
        commits,
    )
    review_runner = ReviewRunner(reactor, database, registry, sessions.mail, commits, reviewers)
    reviews = Reviews(database, configuration, choices, commits, review_runner)
    extension = PushReview(database, configuration, choices, commits, ReviewTools(reviews, commits))
    sessions.extensions.add(extension)
    services = [Running(reactor, extension), Running(reactor, review_runner)]
    return ReviewPart([ReviewResource(registry, reviews, extension)], services)
