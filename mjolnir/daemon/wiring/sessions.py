"""Wiring for the routes of managed sessions, and for their adoption and handoff."""

from mjolnir.adoption.service import Adoption
from mjolnir.adoption.terminal import TerminalGuard
from mjolnir.api.control.adoption import HandoffResource, ImportsResource
from mjolnir.api.control.approvals import ApprovalsResource
from mjolnir.api.control.attachments import AttachmentsResource
from mjolnir.api.control.comments import CommentsResource, SeenFilesResource
from mjolnir.api.control.containers import ContainersResource
from mjolnir.api.control.events import EventsResource
from mjolnir.api.control.files import FilesResource
from mjolnir.api.control.history import TurnsResource
from mjolnir.api.control.landings import LandingsResource, SyncResource
from mjolnir.api.control.lifecycle import LifecycleResource
from mjolnir.api.control.messages import ElicitationsResource, MessagesResource
from mjolnir.api.control.moves import MovesResource
from mjolnir.api.control.options import HostsResource, OptionsResource
from mjolnir.api.control.orphaned_workers import OrphanedWorkersResource
from mjolnir.api.control.prompts import PromptsResource, UnsentResource, WaitsResource
from mjolnir.api.control.queue import QueueResource
from mjolnir.api.control.session_list import SessionLister
from mjolnir.api.control.sessions import CreationResource, SessionsResource
from mjolnir.api.control.settings import BackgroundTasksResource, SettingsResource
from mjolnir.api.control.setup import CommandsResource, TrustResource
from mjolnir.api.control.terminal import TerminalResource
from mjolnir.api.control.transcript import TranscriptResource, UsageResource
from mjolnir.api.control.work import ChecksResource, WorkResource
from mjolnir.api.control.workspaces import WorkspacesResource
from mjolnir.daemon.wiring.part import Part
from mjolnir.ledger.service import Ledger
from mjolnir.monitor.watching.processes import watched_ancestor
from mjolnir.sessions.conversation.terminal_handoffs import Handoffs
from mjolnir.sessions.foundation import Foundation
from mjolnir.sessions.service import Sessions
from mjolnir.sessions.starting.imports import Imports


def wire_sessions(foundation: Foundation, sessions: Sessions, ledger: Ledger) -> Part:
    reactor, in_thread = foundation.reactor, foundation.in_thread
    configuration, registry = foundation.configuration, sessions.registry
    on, lifecycle = sessions.environments, sessions.lifecycle
    conversation, starting = sessions.conversation, sessions.starting
    resources = [
        WorkspacesResource(sessions.workspaces),
        OptionsResource(configuration, on.hosts, starting.projects, starting.saved_default),
        HostsResource(configuration, on.hosts),
        ContainersResource(registry, on.upgrades),
        TerminalResource(registry, on.tunnels, on.targets, in_thread),
        CreationResource(starting.creator, starting.repeated_requests, in_thread),
        SessionsResource(registry, SessionLister(foundation.database, registry)),
        LifecycleResource(
            registry,
            lifecycle.runner,
            lifecycle.requests,
            starting.forks,
            starting.repeated_requests,
            lifecycle.destroy_requests,
            on.tunnels,
            in_thread,
        ),
        MovesResource(registry, lifecycle.runner, lifecycle.requests, on.provisioning),
        OrphanedWorkersResource(registry, sessions.orphaned_workers),
        FilesResource(registry, lifecycle.work),
        PromptsResource(reactor, registry, conversation.prompts, conversation.waits, in_thread),
        AttachmentsResource(registry, on.attachments),
        QueueResource(registry, conversation.queue),
        CommentsResource(registry, conversation.comments),
        SeenFilesResource(registry, foundation.database),
        UnsentResource(registry, conversation.unsent),
        WaitsResource(registry, conversation.waits),
        ElicitationsResource(registry, conversation.answers),
        ApprovalsResource(registry, on.personal_setup),
        TranscriptResource(reactor, registry, conversation.transcripts),
        UsageResource(registry, conversation.transcripts),
        MessagesResource(registry, conversation.prompts, in_thread),
        SettingsResource(configuration, starting.models, registry, conversation.controls),
        BackgroundTasksResource(registry, conversation.controls),
        EventsResource(reactor, registry, sessions.workspaces, conversation.subscriptions),
        WorkResource(registry, lifecycle.work, lifecycle.history, in_thread),
        TurnsResource(registry, lifecycle.history, ledger, lifecycle.rewinds, lifecycle.bisects),
        SyncResource(registry, sessions.landing.syncs, lifecycle.rewinds),
        LandingsResource(reactor, registry, sessions.landing.queue, ledger),
        ChecksResource(registry, lifecycle.checks),
        TrustResource(configuration, registry, starting.projects, on.repository_files, on.commands),
        CommandsResource(registry, on.commands, on.run_commands, lifecycle.requests),
    ]
    return Part(control=resources, services=[sessions])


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
