"""Wiring for the half that runs sessions."""

import os
from collections.abc import Sequence
from functools import partial

from attrs import frozen
from twisted.application.service import IService

from mjolnir.api.control.containers import ContainersResource
from mjolnir.api.control.events import EventsResource
from mjolnir.api.control.files import FilesResource
from mjolnir.api.control.lifecycle import LifecycleResource
from mjolnir.api.control.messages import ElicitationsResource, MessagesResource
from mjolnir.api.control.moves import MovesResource
from mjolnir.api.control.options import HostsResource, OptionsResource
from mjolnir.api.control.orphaned_workers import OrphanedWorkersResource
from mjolnir.api.control.prompts import PromptsResource, UnsentResource, WaitsResource
from mjolnir.api.control.sessions import CreationResource, SessionsResource
from mjolnir.api.control.settings import SettingsResource, TasksResource
from mjolnir.api.control.transcript import TranscriptResource, UsageResource
from mjolnir.api.control.work import ChecksResource, WorkResource
from mjolnir.api.control.workspaces import WorkspacesResource
from mjolnir.daemon.foundation import Foundation
from mjolnir.daemon.running import Running
from mjolnir.disk_reserve import DiskReserve
from mjolnir.sessions.conversation.controls import Controls
from mjolnir.sessions.conversation.event_subscriptions import EventSubscriptions
from mjolnir.sessions.conversation.mail import MailDelivery
from mjolnir.sessions.conversation.prompts import Prompts
from mjolnir.sessions.conversation.transcripts import Transcripts
from mjolnir.sessions.conversation.unsent_prompts import UnsentPrompts
from mjolnir.sessions.conversation.waits import Waits
from mjolnir.sessions.environments.agents import Agents
from mjolnir.sessions.environments.checkout_delivery import CheckoutDelivery
from mjolnir.sessions.environments.confinement import Confinements
from mjolnir.sessions.environments.container_upgrades import ContainerUpgrades
from mjolnir.sessions.environments.host_health import HostHealth
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.environments.logins import Logins
from mjolnir.sessions.environments.provisioning import Environments
from mjolnir.sessions.environments.workers import Workers
from mjolnir.sessions.extensions import Extensions
from mjolnir.sessions.feed import Feed
from mjolnir.sessions.lifecycle.chains import all_chains
from mjolnir.sessions.lifecycle.destroy_requests import DestroyRequests
from mjolnir.sessions.lifecycle.requests import LifecycleRequests
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.starting.creator import SessionCreator
from mjolnir.sessions.starting.forks import Forks
from mjolnir.sessions.starting.helpers import Helpers
from mjolnir.sessions.starting.model_discovery import ModelDiscovery
from mjolnir.sessions.starting.models import Models, QuotaReader
from mjolnir.sessions.starting.placements import Placements
from mjolnir.sessions.starting.projects import Projects
from mjolnir.sessions.starting.repeated_requests import RepeatedRequests
from mjolnir.sessions.starting.saved_default import SavedDefault
from mjolnir.sessions.supervisor import Supervisor
from mjolnir.sessions.upkeep.disk_space import DiskSpace
from mjolnir.sessions.upkeep.idle_sessions import IdleSessions
from mjolnir.sessions.upkeep.orphaned_workers import OrphanedWorkers
from mjolnir.sessions.work.access import WorkAccess
from mjolnir.sessions.work.checkpoint_store import CheckpointStore
from mjolnir.sessions.work.checkpoints import Checkpoints
from mjolnir.sessions.work.checks import Checks
from mjolnir.sessions.work.push_guard import PushGuard
from mjolnir.sessions.work.temporary_files import TemporaryFiles
from mjolnir.sessions.workspaces import Workspaces
from mjolnir.targets.kinds import Targets
from mjolnir.targets.local import LocalDriver
from mjolnir.targets.machine import LocalMachine
from mjolnir.targets.sandbox.driver import SandboxDriver
from mjolnir.targets.ssh import connect_to


@frozen
class SessionsPart:
    registry: Registry
    resources: Sequence[object]
    service: IService
    # What features build on.
    extensions: Extensions
    helpers: Helpers
    mail: MailDelivery
    prompts: Prompts
    waits: Waits
    models: Models
    creator: SessionCreator
    runner: Runner
    jobs: Jobs
    work: WorkAccess
    feed: Feed
    temporary_files: TemporaryFiles
    checkpoint_store: CheckpointStore
    transcripts: Transcripts
    workspaces: Workspaces
    lifecycle_requests: LifecycleRequests
    workers: Workers
    disk: DiskSpace
    repeated_requests: RepeatedRequests


def wire_sessions(foundation: Foundation, quota: QuotaReader) -> SessionsPart:
    reactor, in_thread, database = foundation.reactor, foundation.in_thread, foundation.database
    locations, environ, umask = foundation.locations, foundation.environ, foundation.umask
    configuration = foundation.configuration
    here = LocalMachine(reactor, environ)
    local = LocalDriver(here, reactor, in_thread, locations)
    ssh_directory = os.path.join(locations.data_dir, "ssh")
    targets = Targets(
        reactor,
        here,
        local,
        lambda machine: connect_to(reactor, machine, here, environ, ssh_directory),
        lambda: configuration.last_good,
        partial(SandboxDriver, here, local, in_thread, locations, environ),
    )
    hosts = HostHealth(reactor, targets)

    feed = Feed()
    registry = Registry(reactor, database, feed)
    extensions = Extensions()
    confinements = Confinements(in_thread, locations, environ, targets)
    jobs = Jobs(targets, configuration, confinements, umask, extensions.git_login)
    extensions.add(PushGuard(jobs))
    agents = Agents(configuration, jobs, confinements)
    logins = Logins(reactor, jobs)
    workers = Workers(reactor, database, agents, logins, targets, jobs, extensions)
    temporary_files = TemporaryFiles(os.path.join(locations.data_dir, "spool"), in_thread)
    checkpoint_store = CheckpointStore(locations.data_dir)
    delivery = CheckoutDelivery(
        jobs, temporary_files, checkpoint_store, os.path.join(locations.cache_dir, "mirrors")
    )
    environments = Environments(database, targets, jobs, delivery, workers)
    checkpoints = Checkpoints(
        reactor, database, jobs, agents, delivery, temporary_files, checkpoint_store
    )
    upgrades = ContainerUpgrades(configuration, targets)
    chains = all_chains(
        reactor,
        database,
        jobs,
        temporary_files,
        agents,
        workers,
        environments,
        checkpoints,
        upgrades,
        registry,
        # Late, since a parent's steps ask the runner for its helpers' operations.
        lambda: helpers,
        extensions,
    )
    runner = Runner(reactor, database, chains, registry.forget)
    helpers: Helpers = Helpers(reactor, database, registry, runner)
    prompts = Prompts(reactor, database, workers, runner)
    mail = MailDelivery(reactor, database, registry, prompts)
    idle_sessions = IdleSessions(reactor, configuration, feed, registry, workers, runner)
    discovery = ModelDiscovery(reactor, in_thread, database, configuration, agents, jobs)
    disk = DiskSpace(reactor, in_thread, feed, DiskReserve(locations.data_dir))
    supervisor = Supervisor(
        database,
        feed,
        registry,
        temporary_files,
        workers,
        runner,
        idle_sessions,
        discovery,
        configuration,
        hosts,
        logins,
        targets,
        mail,
        disk,
    )

    workspaces = Workspaces(reactor, database)
    projects = Projects(database, jobs, in_thread)
    placements = Placements(database, hosts)
    models = Models(reactor, discovery, quota)
    saved_default = SavedDefault(os.path.join(locations.data_dir, "default.json"), in_thread)
    creator = SessionCreator(
        reactor,
        database,
        configuration,
        placements,
        models,
        workspaces,
        projects,
        registry,
        runner,
        extensions,
        saved_default,
    )
    controls = Controls(reactor, configuration, workers)
    transcripts = Transcripts(database)
    waits = Waits(reactor, database)
    work = WorkAccess(jobs, temporary_files, runner, configuration)
    lifecycle_requests = LifecycleRequests(
        configuration, placements, workspaces, work, runner, extensions, disk
    )
    forks = Forks(reactor, database, registry, checkpoints, lifecycle_requests, runner)
    strays = OrphanedWorkers(
        reactor,
        database,
        configuration,
        targets,
        jobs,
        checkpoint_store,
        registry,
        workspaces,
        workers,
        runner,
    )
    repeated_requests = RepeatedRequests(reactor, database)
    destroy_requests = DestroyRequests(reactor, database, runner, work, disk)
    subscriptions = EventSubscriptions(reactor, database, feed, registry)

    resources = [
        WorkspacesResource(workspaces),
        OptionsResource(configuration, hosts, projects, saved_default),
        HostsResource(configuration, hosts),
        ContainersResource(registry, upgrades, targets, in_thread),
        CreationResource(creator, repeated_requests),
        SessionsResource(registry),
        LifecycleResource(
            registry, runner, lifecycle_requests, forks, repeated_requests, destroy_requests
        ),
        MovesResource(registry, runner, lifecycle_requests, environments),
        OrphanedWorkersResource(registry, strays),
        FilesResource(registry, work),
        PromptsResource(reactor, registry, prompts, waits),
        UnsentResource(registry, UnsentPrompts(database, prompts)),
        WaitsResource(registry, waits),
        ElicitationsResource(registry, prompts),
        TranscriptResource(reactor, registry, transcripts),
        UsageResource(registry, transcripts),
        MessagesResource(registry, prompts),
        SettingsResource(configuration, models, registry, controls),
        TasksResource(registry, controls),
        EventsResource(reactor, registry, workspaces, subscriptions),
        WorkResource(registry, work, in_thread),
        ChecksResource(registry, Checks(configuration, jobs, confinements)),
    ]
    return SessionsPart(
        registry,
        resources,
        Running(reactor, supervisor),
        extensions,
        helpers,
        mail,
        prompts,
        waits,
        models,
        creator,
        runner,
        jobs,
        work,
        feed,
        temporary_files,
        checkpoint_store,
        transcripts,
        workspaces,
        lifecycle_requests,
        workers,
        disk,
        repeated_requests,
    )
