"""What every run of a session's agent shares."""

from __future__ import annotations

import errno
import os
import shutil
import sys
from typing import NamedTuple

from mjolnir.confinement.request import confining, inherited
from mjolnir.harnesses import HARNESSES
from mjolnir.harnesses.base import Harness
from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError
from mjolnir.protocol.launch import Launch
from mjolnir.system import worker_directory
from mjolnir.worker.acp.agent_command import (
    AgentCommand,
    Timeouts,
    agent_command,
    agent_home,
    retry_delays_ms,
)
from mjolnir.worker.acp.agent_log import AgentLog, secrets_in
from mjolnir.worker.system.children import Children
from mjolnir.worker.tools import provided
from mjolnir.worker.turns.automatic_prompts import AutomaticPromptPolicy


class AgentSetup(NamedTuple):
    launch: Launch
    harness: Harness
    command: AgentCommand
    confined: list[str]  # What goes before its command, and before a script's.
    timeouts: Timeouts
    jev: bool
    policy: AutomaticPromptPolicy
    children: Children
    agent_log: AgentLog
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
    provided.lay_out(launch, archive)
    confinement = launch.get("confinement")
    if sys.platform == "darwin" and harness.has_own_sandbox and not launch["unconstrained"]:
        # Seatbelt does not nest. Inside the sandbox target, ours is the one that stays.
        confinement = confinement if confinement and confinement["network"] else None
    command = agent_command(launch, harness, archive, inherited(confinement, os.environ))
    prefix, added = confining(confinement, archive, provided.paths(launch))
    command.environment.update(added)
    # A command's output is no model's reply, and a command must never run twice.
    jev = launch.get("jev", True) and harness.kind != "shell"
    delays = retry_delays_ms(command.environment) if jev else ()
    log = os.path.join(launch["directory"], worker_directory.AGENT_LOG)
    return AgentSetup(
        launch,
        harness,
        command,
        prefix,
        Timeouts.read(command.environment),
        jev,
        AutomaticPromptPolicy(delays, continues=launch.get("continuation", True)),
        Children(launch["directory"], launch["umask"]),
        AgentLog(log, secrets_in(launch["environment"], os.environ)),
        provided.mcp_servers(launch, archive),
    )
