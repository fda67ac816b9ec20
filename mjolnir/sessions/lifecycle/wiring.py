"""Building the runner, its operations, and what accepts requests for them."""

from attrs import evolve

from mjolnir.sessions.environments.wiring import EnvironmentsPart
from mjolnir.sessions.foundation import Foundation, SessionsCore
from mjolnir.sessions.landing.base_branches import BaseBranches
from mjolnir.sessions.landing.steps import LandingSteps
from mjolnir.sessions.lifecycle.chain import Chain, Step
from mjolnir.sessions.lifecycle.checkpoint import CheckpointSteps
from mjolnir.sessions.lifecycle.create import Create
from mjolnir.sessions.lifecycle.destroy import abandon, destroy
from mjolnir.sessions.lifecycle.destroy_requests import DestroyRequests
from mjolnir.sessions.lifecycle.export import Exports
from mjolnir.sessions.lifecycle.gate import GateSteps
from mjolnir.sessions.lifecycle.helper import HelperOperations
from mjolnir.sessions.lifecycle.importing import Import
from mjolnir.sessions.lifecycle.lost_environment import rescue
from mjolnir.sessions.lifecycle.machine import Lifecycle
from mjolnir.sessions.lifecycle.move import Move
from mjolnir.sessions.lifecycle.requests import LifecycleRequests
from mjolnir.sessions.lifecycle.restart import Restart
from mjolnir.sessions.lifecycle.resume import Resume
from mjolnir.sessions.lifecycle.rewind import Rewind
from mjolnir.sessions.lifecycle.rewind_requests import RewindRequests
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.lifecycle.set_up import SetupSteps
from mjolnir.sessions.lifecycle.start_agent import StartSteps
from mjolnir.sessions.lifecycle.suspend import suspend
from mjolnir.sessions.starting.helpers import Helpers
from mjolnir.sessions.starting.placements import Placements
from mjolnir.sessions.work.access import WorkAccess
from mjolnir.sessions.work.bisects import Bisects
from mjolnir.sessions.work.checkpoints import Checkpoints
from mjolnir.sessions.work.checks import Checks
from mjolnir.sessions.work.push_guard import PushGuard
from mjolnir.sessions.work.saved_checkouts import SavedCheckouts
from mjolnir.sessions.work.turn_history import TurnHistory


class LifecyclePart:
    def __init__(self, base: Foundation, core: SessionsCore, on: EnvironmentsPart) -> None:
        reactor, database, configuration = base.reactor, base.database, base.configuration
        files, store = core.temporary_files, core.checkpoint_store
        self.checkpoints = Checkpoints(
            reactor, database, on.jobs, on.agents, on.delivery, files, store
        )
        self.history = history = TurnHistory(reactor, database)
        self.checks = Checks(configuration, database, on.jobs, on.confinements, on.commands)
        self.base_branches = BaseBranches(configuration, on.jobs, store)
        chains = self._chains(base, core, on)
        self.runner = runner = Runner(reactor, database, chains, core.registry.forget)
        self.helpers: Helpers = Helpers(reactor, database, core.registry, runner)
        self.saved_checkouts = SavedCheckouts(reactor, self.checkpoints, files)
        self.work = work = WorkAccess(on.jobs, files, runner, configuration, self.saved_checkouts)
        self.bisects = Bisects(history, on.jobs, self.checks, on.commands)
        self.rewinds = RewindRequests(core.registry, history, runner, core.extensions)
        self.placements = Placements(database, on.hosts)
        self.requests = LifecycleRequests(
            configuration,
            self.placements,
            core.workspaces,
            work,
            runner,
            core.extensions,
            core.disk,
            on.commands,
        )
        self.destroy_requests = DestroyRequests(reactor, database, runner, work, core.disk)
        core.extensions.add(PushGuard(on.jobs))

    def _chains(
        self, base: Foundation, core: SessionsCore, on: EnvironmentsPart
    ) -> dict[str, Chain]:
        """Every operation that the runner knows, by the kind that is stored."""
        clock, registry, extensions = base.reactor, core.registry, core.extensions
        checkpoints, environments, workers = self.checkpoints, on.provisioning, on.workers
        gate = GateSteps(clock, registry, workers)
        starting = StartSteps(clock, base.database, workers, gate)
        saving = CheckpointSteps(checkpoints, gate, workers, extensions, self.history)
        rewind = Rewind(on.jobs, workers, gate, starting)
        setup = SetupSteps(on.repository_files, on.commands, on.download_caches, workers)
        resume = Resume(environments, checkpoints, starting, setup)
        remove_old = Step("remove", "Removing an old checkout", environments.remove_named)
        dismiss_helpers = Step(
            "dismiss-helpers",
            "Stopping its sub-agents",
            lambda parent, _: self.helpers.dismiss_all(parent),
        )
        destroy_helpers = Step(
            "destroy-helpers",
            "Destroying its sub-agents",
            lambda parent, _: self.helpers.destroy_all(parent),
        )
        abandon_helpers = evolve(
            destroy_helpers,
            do=lambda parent, _: self.helpers.destroy_all(parent, Lifecycle.abandon),
        )
        barrier = gate.barrier("handoff", lambda now: now.busy_with)
        landing = LandingSteps(
            on.jobs, workers, self.base_branches, self.checks, core.temporary_files, gate
        )
        return {
            "create": Create(environments, starting, setup).chain,
            "set_up": setup.again(starting),
            "import": Import(environments, checkpoints, saving).chain,
            "suspend": suspend(saving, environments, dismiss_helpers),
            "resume": resume.chain,
            "move": Move(environments, on.agents, gate, saving, resume, dismiss_helpers).chain,
            "restart": Restart(on.agents, workers, on.upgrades, gate, starting).chain,
            "rewind": rewind.chain,
            "fork": resume.rewound(rewind.for_fork),
            "rescue": rescue(environments, resume, dismiss_helpers),
            "destroy": destroy(environments, checkpoints, extensions, destroy_helpers),
            "abandon": abandon(clock, environments, checkpoints, extensions, abandon_helpers),
            "checkpoint": saving.chain,
            "handoff": Chain.side_operation([barrier, gate.hand_to_terminal, gate.lower]),
            "clean_up": Chain.side_operation([remove_old]),
            **Exports(clock, on.jobs, core.temporary_files, checkpoints, gate, saving).chains,
            **landing.chains,
            **HelperOperations(registry, workers, environments, extensions, gate, starting).chains,
        }
