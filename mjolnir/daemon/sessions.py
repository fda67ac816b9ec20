"""Wiring for the half that runs sessions."""

import os
from collections.abc import Sequence
from functools import partial

from attrs import frozen
from twisted.application.service import IService

from mjolnir.api.control.checks import ChecksResource
from mjolnir.api.control.containers import ContainersResource
from mjolnir.api.control.creation import CreationResource
from mjolnir.api.control.elicitations import ElicitationsResource
from mjolnir.api.control.events import EventsResource
from mjolnir.api.control.files import FilesResource
from mjolnir.api.control.hosts import HostsResource
from mjolnir.api.control.lifecycle import LifecycleResource
from mjolnir.api.control.messages import MessagesResource
from mjolnir.api.control.moves import MovesResource
from mjolnir.api.control.options import OptionsResource
from mjolnir.api.control.prompts import PromptsResource
from mjolnir.api.control.sessions import SessionsResource
from mjolnir.api.control.settings import SettingsResource
from mjolnir.api.control.strays import StraysResource
from mjolnir.api.control.tasks import TasksResource
from mjolnir.api.control.transcript import TranscriptResource
from mjolnir.api.control.unsent import UnsentResource
from mjolnir.api.control.usage import UsageResource
from mjolnir.api.control.waits import WaitsResource
from mjolnir.api.control.work import WorkResource
from mjolnir.api.control.workspaces import WorkspacesResource
from mjolnir.daemon.foundation import Foundation
from mjolnir.daemon.running import Running
from mjolnir.reserve import Reserve
from mjolnir.sessions.agents import Agents
from mjolnir.sessions.caretaker import Caretaker
from mjolnir.sessions.checkpoints import Checkpoints
from mjolnir.sessions.checks import Checks
from mjolnir.sessions.confinement import Confinements
from mjolnir.sessions.controls import Controls
from mjolnir.sessions.creations import Creations
from mjolnir.sessions.delivery import Delivery
from mjolnir.sessions.destruction import Destruction
from mjolnir.sessions.discovery import Discovery
from mjolnir.sessions.disk_space import DiskSpace
from mjolnir.sessions.environments import Environments
from mjolnir.sessions.extensions import Extensions
from mjolnir.sessions.feed import Feed
from mjolnir.sessions.forks import Forks
from mjolnir.sessions.helpers import Helpers
from mjolnir.sessions.hosts import Hosts
from mjolnir.sessions.jobs import Jobs
from mjolnir.sessions.launcher import Launcher
from mjolnir.sessions.lifecycle.chains import all_chains
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.logins import Logins
from mjolnir.sessions.models import Models, QuotaReader
from mjolnir.sessions.placements import Placements
from mjolnir.sessions.post import Post
from mjolnir.sessions.projects import Projects
from mjolnir.sessions.prompts import Prompts
from mjolnir.sessions.push_guard import PushGuard
from mjolnir.sessions.reading import Transcripts
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.saved_default import SavedDefault
from mjolnir.sessions.spool import Spool
from mjolnir.sessions.strays import Strays
from mjolnir.sessions.subscriptions import Subscriptions
from mjolnir.sessions.supervisor import Supervisor
from mjolnir.sessions.transfers import Transfers
from mjolnir.sessions.unsent import UnsentPrompts
from mjolnir.sessions.upgrades import Upgrades
from mjolnir.sessions.vault import Vault
from mjolnir.sessions.waits import Waits
from mjolnir.sessions.work import Work
from mjolnir.sessions.workers import Workers
from mjolnir.sessions.workspaces import Workspaces
from mjolnir.targets.catalog import Targets
from mjolnir.targets.local import LocalPlace
from mjolnir.targets.machine import LocalMachine
from mjolnir.targets.sandbox.place import SandboxPlace
from mjolnir.targets.ssh import connect_to


@frozen
class SessionsPart:
    registry: Registry
    resources: Sequence[object]
    service: IService
    # What features build on.
    extensions: Extensions
    helpers: Helpers
    post: Post
    prompts: Prompts
    waits: Waits
    models: Models
    launcher: Launcher
    runner: Runner
    jobs: Jobs
    work: Work
    feed: Feed
    spool: Spool
    vault: Vault
    transcripts: Transcripts
    workspaces: Workspaces
    transfers: Transfers
    workers: Workers
    disk: DiskSpace
    creations: Creations


def wire_sessions(foundation: Foundation, quota: QuotaReader) -> SessionsPart:
    reactor, in_thread, database = foundation.reactor, foundation.in_thread, foundation.database
    locations, environ, umask = foundation.locations, foundation.environ, foundation.umask
    configuration = foundation.configuration
    here = LocalMachine(reactor, environ)
    local = LocalPlace(here, reactor, in_thread, locations)
    ssh_directory = os.path.join(locations.data_dir, "ssh")
    targets = Targets(
        reactor,
        here,
        local,
        lambda machine: connect_to(reactor, machine, here, environ, ssh_directory),
        lambda: configuration.last_good,
        partial(SandboxPlace, here, local, in_thread, locations, environ),
    )
    hosts = Hosts(reactor, targets)

    feed = Feed()
    registry = Registry(reactor, database, feed)
    extensions = Extensions()
    jobs = Jobs(targets, umask, extensions.git_login)
    extensions.add(PushGuard(jobs))
    confinements = Confinements(in_thread, locations, environ, targets)
    agents = Agents(configuration, jobs, confinements)
    logins = Logins(reactor, jobs)
    workers = Workers(reactor, database, agents, logins, targets, jobs, extensions)
    spool = Spool(os.path.join(locations.data_dir, "spool"), in_thread)
    vault = Vault(locations.data_dir)
    delivery = Delivery(jobs, spool, vault, os.path.join(locations.cache_dir, "mirrors"))
    environments = Environments(database, targets, jobs, delivery, workers)
    checkpoints = Checkpoints(reactor, database, jobs, agents, delivery, spool, vault)
    upgrades = Upgrades(configuration, targets)
    chains = all_chains(
        reactor,
        database,
        jobs,
        spool,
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
    post = Post(reactor, database, registry, prompts)
    caretaker = Caretaker(reactor, configuration, feed, registry, workers, runner)
    discovery = Discovery(reactor, in_thread, database, configuration, agents, jobs)
    disk = DiskSpace(reactor, in_thread, feed, Reserve(locations.data_dir))
    supervisor = Supervisor(
        database,
        feed,
        registry,
        spool,
        workers,
        runner,
        caretaker,
        discovery,
        configuration,
        hosts,
        logins,
        targets,
        post,
        disk,
    )

    workspaces = Workspaces(reactor, database)
    projects = Projects(database, jobs, in_thread)
    placements = Placements(database, hosts)
    models = Models(reactor, discovery, quota)
    saved_default = SavedDefault(os.path.join(locations.data_dir, "default.json"), in_thread)
    launcher = Launcher(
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
    work = Work(jobs, spool, runner, configuration)
    transfers = Transfers(configuration, placements, workspaces, work, runner, extensions, disk)
    forks = Forks(reactor, database, registry, checkpoints, transfers, runner)
    strays = Strays(
        reactor,
        database,
        configuration,
        targets,
        jobs,
        vault,
        registry,
        workspaces,
        workers,
        runner,
    )
    creations = Creations(reactor, database)
    destruction = Destruction(reactor, database, runner, work, disk)
    subscriptions = Subscriptions(reactor, database, feed, registry)

    resources = [
        WorkspacesResource(workspaces),
        OptionsResource(configuration, hosts, projects, saved_default),
        HostsResource(configuration, hosts),
        ContainersResource(registry, upgrades, targets, in_thread),
        CreationResource(launcher, creations),
        SessionsResource(registry),
        LifecycleResource(registry, runner, transfers, forks, creations, destruction),
        MovesResource(registry, runner, transfers, environments),
        StraysResource(registry, strays),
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
        post,
        prompts,
        waits,
        models,
        launcher,
        runner,
        jobs,
        work,
        feed,
        spool,
        vault,
        transcripts,
        workspaces,
        transfers,
        workers,
        disk,
        creations,
    )
