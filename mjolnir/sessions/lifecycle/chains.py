"""Every operation that the runner knows, by the kind that is stored."""

from collections.abc import Callable

from attrs import evolve
from twisted.internet.interfaces import IReactorTime

from mjolnir.sessions.environments.agents import Agents
from mjolnir.sessions.environments.container_upgrades import ContainerUpgrades
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.environments.provisioning import Environments
from mjolnir.sessions.environments.workers import Workers
from mjolnir.sessions.extensions import Extensions
from mjolnir.sessions.lifecycle.chain import Chain, Step
from mjolnir.sessions.lifecycle.checkpoint import CheckpointSteps
from mjolnir.sessions.lifecycle.create import Create
from mjolnir.sessions.lifecycle.destroy import abandon, destroy
from mjolnir.sessions.lifecycle.export import Exports
from mjolnir.sessions.lifecycle.gate import GateSteps
from mjolnir.sessions.lifecycle.helper import HelperOperations
from mjolnir.sessions.lifecycle.importing import Import
from mjolnir.sessions.lifecycle.lost_environment import rescue
from mjolnir.sessions.lifecycle.machine import Lifecycle
from mjolnir.sessions.lifecycle.move import Move
from mjolnir.sessions.lifecycle.restart import Restart
from mjolnir.sessions.lifecycle.resume import Resume
from mjolnir.sessions.lifecycle.start_agent import StartSteps
from mjolnir.sessions.lifecycle.suspend import suspend
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.starting.helpers import Helpers
from mjolnir.sessions.work.checkpoints import Checkpoints
from mjolnir.sessions.work.temporary_files import TemporaryFiles
from mjolnir.store.database import Database


def all_chains(
    clock: IReactorTime,
    database: Database,
    jobs: Jobs,
    temporary_files: TemporaryFiles,
    agents: Agents,
    workers: Workers,
    environments: Environments,
    checkpoints: Checkpoints,
    upgrades: ContainerUpgrades,
    registry: Registry,
    helpers: Callable[[], Helpers],
    extensions: Extensions,
) -> dict[str, Chain]:
    gate = GateSteps(clock, registry, workers)
    starting = StartSteps(clock, database, workers, gate)
    saving = CheckpointSteps(checkpoints, gate, workers, extensions)
    resume = Resume(environments, checkpoints, starting)
    tidy = Step("remove", "Removing an old checkout", environments.remove_named)
    dismiss_helpers = Step(
        "dismiss-helpers",
        "Stopping its sub-agents",
        lambda parent, _: helpers().dismiss_all(parent),
    )
    destroy_helpers = Step(
        "destroy-helpers",
        "Destroying its sub-agents",
        lambda parent, _: helpers().destroy_all(parent),
    )
    abandon_helpers = evolve(
        destroy_helpers, do=lambda parent, _: helpers().destroy_all(parent, Lifecycle.abandon)
    )
    return {
        "create": Create(environments, starting).chain,
        "import": Import(environments, checkpoints, saving).chain,
        "suspend": suspend(saving, environments, dismiss_helpers),
        "resume": resume.chain,
        "move": Move(environments, agents, gate, saving, resume, dismiss_helpers).chain,
        "restart": Restart(agents, workers, upgrades, gate, starting).chain,
        "rescue": rescue(environments, resume, dismiss_helpers),
        "destroy": destroy(environments, checkpoints, extensions, destroy_helpers),
        "abandon": abandon(clock, environments, checkpoints, extensions, abandon_helpers),
        "checkpoint": saving.chain,
        "handoff": Chain.side_operation(
            [gate.barrier("handoff", lambda now: now.busy_with), gate.step_aside, gate.lower]
        ),
        "clean_up": Chain.side_operation([tidy]),
        **Exports(clock, jobs, temporary_files, checkpoints, gate, saving).chains,
        **HelperOperations(registry, workers, environments, extensions, gate, starting).chains,
    }
