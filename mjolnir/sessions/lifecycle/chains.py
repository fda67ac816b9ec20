"""Every operation that the runner knows, by the kind that is stored."""

from collections.abc import Callable

from attrs import evolve
from twisted.internet.interfaces import IReactorTime

from mjolnir.sessions.agents import Agents
from mjolnir.sessions.checkpoints import Checkpoints
from mjolnir.sessions.environments import Environments
from mjolnir.sessions.extensions import Extensions
from mjolnir.sessions.helpers import Helpers
from mjolnir.sessions.jobs import Jobs
from mjolnir.sessions.lifecycle.agent import Starting
from mjolnir.sessions.lifecycle.chain import Chain, Step
from mjolnir.sessions.lifecycle.checkpoint import Saving
from mjolnir.sessions.lifecycle.create import Create
from mjolnir.sessions.lifecycle.destroy import abandon, destroy
from mjolnir.sessions.lifecycle.export import Exports
from mjolnir.sessions.lifecycle.gate import Gate
from mjolnir.sessions.lifecycle.helper import HelperOperations
from mjolnir.sessions.lifecycle.importing import Import
from mjolnir.sessions.lifecycle.machine import Lifecycle
from mjolnir.sessions.lifecycle.move import Move
from mjolnir.sessions.lifecycle.rescue import rescue
from mjolnir.sessions.lifecycle.restart import Restart
from mjolnir.sessions.lifecycle.resume import Resume
from mjolnir.sessions.lifecycle.suspend import suspend
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.spool import Spool
from mjolnir.sessions.upgrades import Upgrades
from mjolnir.sessions.workers import Workers
from mjolnir.store.database import Database


def all_chains(
    clock: IReactorTime,
    database: Database,
    jobs: Jobs,
    spool: Spool,
    agents: Agents,
    workers: Workers,
    environments: Environments,
    checkpoints: Checkpoints,
    upgrades: Upgrades,
    registry: Registry,
    helpers: Callable[[], Helpers],
    extensions: Extensions,
) -> dict[str, Chain]:
    gate = Gate(clock, registry, workers)
    starting = Starting(clock, database, workers, gate)
    saving = Saving(checkpoints, gate, workers, extensions)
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
        "handoff": Chain.errand(
            [gate.barrier("handoff", lambda now: now.busy_with), gate.step_aside, gate.lower]
        ),
        "clean_up": Chain.errand([tidy]),
        **Exports(clock, jobs, spool, checkpoints, gate, saving).chains,
        **HelperOperations(registry, workers, environments, extensions, gate, starting).chains,
    }
