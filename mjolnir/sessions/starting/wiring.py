"""Building what makes new sessions."""

import os

from mjolnir.sessions.environments.wiring import EnvironmentsPart
from mjolnir.sessions.foundation import Foundation, SessionsCore
from mjolnir.sessions.lifecycle.wiring import LifecyclePart
from mjolnir.sessions.starting.creator import SessionCreator
from mjolnir.sessions.starting.forks import Forks
from mjolnir.sessions.starting.model_discovery import ModelDiscovery
from mjolnir.sessions.starting.models import Models, QuotaReader
from mjolnir.sessions.starting.projects import Projects
from mjolnir.sessions.starting.repeated_requests import RepeatedRequests
from mjolnir.sessions.starting.saved_default import SavedDefault


class StartingPart:
    def __init__(
        self,
        base: Foundation,
        core: SessionsCore,
        on: EnvironmentsPart,
        lifecycle: LifecyclePart,
        quota: QuotaReader,
    ) -> None:
        reactor, in_thread, database = base.reactor, base.in_thread, base.database
        configuration, registry, runner = base.configuration, core.registry, lifecycle.runner
        self.discovery = ModelDiscovery(
            reactor, in_thread, database, configuration, on.agents, on.jobs
        )
        self.models = Models(reactor, self.discovery, quota)
        self.projects = Projects(database, on.jobs, in_thread, on.repository_files, on.commands)
        default_file = os.path.join(base.locations.data_dir, "default.json")
        self.saved_default = SavedDefault(default_file, in_thread)
        self.creator = SessionCreator(
            reactor,
            database,
            configuration,
            lifecycle.placements,
            self.models,
            core.workspaces,
            self.projects,
            registry,
            runner,
            core.extensions,
            self.saved_default,
        )
        self.forks = Forks(
            reactor,
            database,
            registry,
            lifecycle.checkpoints,
            lifecycle.requests,
            runner,
            lifecycle.history,
        )
        self.repeated_requests = RepeatedRequests(reactor, database)
