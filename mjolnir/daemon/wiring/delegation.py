"""Wiring for sub-agents, the oracle, project memory and push review."""

from pathlib import Path

from mjolnir.api.control.delegation import MemoryResource, ReviewResource, SubagentsResource
from mjolnir.daemon.wiring.part import Part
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
from mjolnir.sessions.foundation import Foundation
from mjolnir.sessions.service import Sessions
from mjolnir.wiki.agent_tools import HistoryTools
from mjolnir.wiki.service import Wiki


def wire_delegation(foundation: Foundation, sessions: Sessions) -> Part:
    reactor, registry, helpers = foundation.reactor, sessions.registry, sessions.lifecycle.helpers
    choices = Choices(foundation.database, sessions.starting.models)
    reports = Reports(sessions.conversation.mail)
    subagent_supervisor = SubagentSupervisor(
        reactor,
        registry,
        helpers,
        sessions.conversation.prompts,
        sessions.conversation.transcripts,
        reports,
    )
    subagents = Subagents(
        foundation.configuration,
        helpers,
        sessions.conversation.mail,
        sessions.lifecycle.work,
        choices,
        reports,
        subagent_supervisor,
    )
    report_directories = ReportDirectories(
        sessions.environments.jobs, sessions.temporary_files, sessions.checkpoint_store
    )
    tools = AgentTools(subagents, reports, sessions.lifecycle.work, foundation.in_thread)
    sessions.extensions.add(
        Delegation(registry, choices, subagents, reports, report_directories, tools)
    )
    return Part(control=[SubagentsResource(registry, subagents)], services=[subagent_supervisor])


def wire_memory(foundation: Foundation, sessions: Sessions, wiki: Wiki) -> Part:
    """Before delegation, whose instructions to a child must come last."""
    projects = Path(foundation.locations.data_dir, "projects")
    memory = Memory(projects, foundation.database, sessions.environments.jobs, foundation.in_thread)
    sessions.extensions.add(ProjectMemory(memory, MemoryTools(memory), HistoryTools(wiki).tools))
    return Part(control=[MemoryResource(sessions.registry, memory)])


def wire_review(foundation: Foundation, sessions: Sessions) -> Part:
    reactor, database, registry = foundation.reactor, foundation.database, sessions.registry
    configuration = foundation.configuration
    choices, commits = (
        Choices(database, sessions.starting.models),
        Commits(sessions.environments.jobs),
    )
    reviewers = Reviewers(
        reactor,
        configuration,
        registry,
        sessions.lifecycle.helpers,
        sessions.conversation.prompts,
        sessions.conversation.transcripts,
        commits,
    )
    review_runner = ReviewRunner(
        reactor, database, registry, sessions.conversation.mail, commits, reviewers
    )
    reviews = Reviews(database, configuration, choices, commits, review_runner)
    extension = PushReview(database, configuration, choices, commits, ReviewTools(reviews, commits))
    sessions.extensions.add(extension)
    resource = ReviewResource(registry, reviews, extension)
    return Part(control=[resource], services=[extension, review_runner])
