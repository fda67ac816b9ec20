"""Building what runs a session on a target."""

import os
from functools import partial

from mjolnir.sessions.environments.agents import Agents
from mjolnir.sessions.environments.attachments import Attachments
from mjolnir.sessions.environments.checkout_delivery import CheckoutDelivery
from mjolnir.sessions.environments.confinement import Confinements
from mjolnir.sessions.environments.container_upgrades import ContainerUpgrades
from mjolnir.sessions.environments.host_health import HostHealth
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.environments.login_renewal import LoginRenewer
from mjolnir.sessions.environments.logins import Logins
from mjolnir.sessions.environments.personal_setup import PersonalSetup
from mjolnir.sessions.environments.provisioning import Environments
from mjolnir.sessions.environments.tunnels import Tunnels
from mjolnir.sessions.environments.workers import Workers
from mjolnir.sessions.foundation import Foundation, SessionsCore
from mjolnir.sessions.setup.commands import ProjectCommands
from mjolnir.sessions.setup.download_caches import DownloadCaches
from mjolnir.sessions.setup.project_images import ProjectImages
from mjolnir.sessions.setup.repository_files import RepositoryFiles
from mjolnir.sessions.setup.run_commands import RunCommands
from mjolnir.targets.job_server import JobServer
from mjolnir.targets.kinds import Targets
from mjolnir.targets.local import LocalDriver
from mjolnir.targets.machine import LocalMachine
from mjolnir.targets.sandbox.driver import SandboxDriver
from mjolnir.targets.ssh.machine import connect_to


class EnvironmentsPart:
    def __init__(self, base: Foundation, core: SessionsCore) -> None:
        reactor, database, configuration = base.reactor, base.database, base.configuration
        self.targets = targets = _targets(base)
        self.hosts = HostHealth(reactor, targets)
        self.confinements = Confinements(base.in_thread, base.locations, base.environ, targets)
        self.jobs = jobs = Jobs(
            targets, configuration, self.confinements, base.umask, core.extensions.git_login
        )
        self.agents = Agents(configuration, jobs, self.confinements)
        renewer = LoginRenewer(reactor, configuration, jobs, base.locations.cache_dir)
        self.logins = Logins(reactor, jobs, renewer)
        self.personal_setup = PersonalSetup(database, jobs)
        self.attachments = Attachments(database, jobs)
        self.workers = Workers(
            reactor,
            database,
            self.agents,
            self.logins,
            self.personal_setup,
            self.attachments,
            targets,
            jobs,
            core.extensions,
        )
        self.tunnels = Tunnels(reactor, targets)
        mirrors = os.path.join(base.locations.cache_dir, "mirrors")
        self.delivery = CheckoutDelivery(jobs, core.temporary_files, core.checkpoint_store, mirrors)
        self.repository_files = RepositoryFiles(configuration, jobs, base.in_thread, mirrors)
        self.commands = ProjectCommands(database, configuration, core.registry, base.in_thread)
        self.run_commands = RunCommands(self.commands, self.workers)
        self.download_caches = DownloadCaches(targets, base.locations.data_dir)
        images = ProjectImages(self.commands, self.repository_files)
        self.provisioning = Environments(
            database, targets, jobs, self.delivery, self.workers, images
        )
        self.upgrades = ContainerUpgrades(configuration, targets)


def _targets(base: Foundation) -> Targets:
    reactor, locations, environ = base.reactor, base.locations, base.environ
    here = LocalMachine(reactor, environ)
    local = LocalDriver(JobServer(reactor, reactor, environ), reactor, base.in_thread, locations)
    ssh_directory = os.path.join(locations.data_dir, "ssh")
    return Targets(
        reactor,
        here,
        local,
        lambda machine: connect_to(reactor, machine, here, environ, ssh_directory),
        lambda: base.configuration.last_good,
        partial(SandboxDriver, here, local, base.in_thread, locations, environ),
    )
