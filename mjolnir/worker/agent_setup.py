"""What every life of a session's agent shares."""

from __future__ import annotations

import errno
import os
import shutil
import sys
from typing import NamedTuple

from mjolnir.harnesses import HARNESSES
from mjolnir.harnesses.base import Harness
from mjolnir.worker import files, outfit
from mjolnir.worker.agent_command import (
    AgentCommand,
    Timeouts,
    agent_command,
    agent_home,
    retry_delays_ms,
)
from mjolnir.worker.children import Children
from mjolnir.worker.confinement.request import confining, inherited
from mjolnir.worker.diagnostics import Diagnostics, secrets_in
from mjolnir.worker.sequels import Policy
from mjolnir.worker.wire import Json, Launch, WireError


class AgentSetup(NamedTuple):
    launch: Launch
    harness: Harness
    command: AgentCommand
    confined: list[str]  # What goes before its command, and before a script's.
    timeouts: Timeouts
    jev: bool
    policy: Policy
    children: Children
    diagnostics: Diagnostics
    mcp_servers: list[Json]

    def start_command(self) -> AgentCommand:
        """Raises OSError for a program that is missing, which its confinement would obscure."""
        argv, environment = self.command
        program = os.path.join(self.launch["cwd"], argv[0]) if "/" in argv[0] else argv[0]
        if self.confined and not shutil.which(program, os.F_OK, environment.get("PATH")):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), argv[0])
        return AgentCommand([*self.confined, *argv], environment)

    @property
    def is_shell(self) -> bool:
        """Whether the agent runs all that it is sent as a command."""
        return self.harness.kind == "shell"


def agent_setup(launch: Launch, archive: str) -> AgentSetup:
    harness = HARNESSES.get(launch["harness"])
    if harness is None:
        raise WireError("invalid", f"There is no harness of kind {launch['harness']!r}.")
    if launch["home"] is None:
        os.makedirs(agent_home(launch), exist_ok=True)
    outfit.lay_out(launch, archive)
    confinement = launch.get("confinement")
    if sys.platform == "darwin" and harness.has_own_sandbox and not launch["unconstrained"]:
        # Seatbelt does not nest. Inside the sandbox target, ours is the one that stays.
        confinement = confinement if confinement and confinement["network"] else None
    command = agent_command(launch, harness, archive, inherited(confinement, os.environ))
    prefix, added = confining(confinement, archive, outfit.paths(launch))
    command.environment.update(added)
    # A command's output is no model's reply, and a command must never run twice.
    jev = launch.get("jev", True) and harness.kind != "shell"
    delays = retry_delays_ms(command.environment) if jev else ()
    log = os.path.join(launch["directory"], files.AGENT_LOG)
    return AgentSetup(
        launch,
        harness,
        command,
        prefix,
        Timeouts.read(command.environment),
        jev,
        Policy(delays, continues=launch.get("continuation", True)),
        Children(launch["directory"], launch["umask"]),
        Diagnostics(log, secrets_in(launch["environment"], os.environ)),
        outfit.mcp_servers(launch, archive),
    )
