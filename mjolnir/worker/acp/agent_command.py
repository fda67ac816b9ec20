"""Turning a launch into the agent's command line, environment and deadlines."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from typing import NamedTuple

from mjolnir.harnesses.base import Harness
from mjolnir.protocol.frames import WireError
from mjolnir.protocol.launch import Launch
from mjolnir.system import worker_directory
from mjolnir.system.search_paths import redirected
from mjolnir.system.worker_directory import MARK_VARIABLE
from mjolnir.worker.system.processes import mark_of
from mjolnir.worker.tools import provided

# An agent sets these for its own commands. One that inherits them thinks that it is nested.
_NESTING_VARIABLES = frozenset(
    {
        "CLAUDECODE",
        "CLAUDE_AGENT_SDK_VERSION",
        "CLAUDE_CODE_CHILD_SESSION",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_EXECPATH",
        "CLAUDE_CODE_SESSION_ID",
        "CLAUDE_CODE_SSE_PORT",
        "CODEX_CI",
        "CODEX_SANDBOX",
        "CODEX_SANDBOX_NETWORK_DISABLED",
        "CODEX_THREAD_ID",
        "GEMINI_CLI",
        "OPENCODE",
        "OPENCODE_PID",
    }
)


class AgentCommand(NamedTuple):
    argv: list[str]
    environment: dict[str, str]


class Timeouts(NamedTuple):
    """How long the agent may take, in seconds. None waits for ever."""

    start_step: float | None
    cancel: float | None
    stall: float | None
    tool_stall: float | None
    script: float | None

    @classmethod
    def read(cls, environ: Mapping[str, str]) -> Timeouts:
        def seconds(name: str, default_ms: int) -> float | None:
            value = environ.get(name, "").strip() or str(default_ms)
            if not value.isdecimal():
                raise WireError("invalid", f"{name} must be a whole number of milliseconds.")
            return float(value) / 1000 or None

        return cls(
            start_step=seconds("MJ_AGENT_START_TIMEOUT_MS", 60_000),
            cancel=seconds("MJ_AGENT_CANCEL_TIMEOUT_MS", 5_000),
            stall=seconds("MJ_TURN_STALL_TIMEOUT_MS", 0),
            tool_stall=seconds("MJ_TURN_TOOL_STALL_TIMEOUT_MS", 0),
            script=seconds("MJ_SCRIPT_TIMEOUT_MS", 3_600_000),
        )


def retry_delays_ms(environ: Mapping[str, str]) -> list[int]:
    """How long to wait before each retry of a turn."""
    name = "MJ_RETRY_DELAYS_MS"
    delays = (environ.get(name, "").strip() or "2000,8000,20000").split(",")
    if not all(delay.strip().isdecimal() and len(delay.strip()) < 10 for delay in delays):
        raise WireError("invalid", f"{name} must be milliseconds between commas, as in 2000,8000.")
    return [int(delay) for delay in delays]


def agent_home(launch: Launch) -> str:
    return launch["home"] or os.path.join(launch["directory"], worker_directory.HOME)


def agent_command(
    launch: Launch, harness: Harness, archive: str, inherited: Mapping[str, str]
) -> AgentCommand:
    home = agent_home(launch)
    environment = {k: v for k, v in inherited.items() if k not in _NESTING_VARIABLES}
    environment = redirected(environment, launch.get("sources", {}))
    environment.update(launch["environment"])
    invocation = harness.invocation(
        home, launch["unconstrained"], launch["harness_options"], environment
    )
    trust = harness.trust(home, list(launch.get("sources", ())), environment)
    added = {**invocation.environment, **trust}
    if launch["home_variable"]:
        added.pop(harness.home_variable or "", None)
        added[launch["home_variable"]] = home
    limits = launch.get("own_subagents", True), launch.get("read_only", False)
    added.update(harness.restrictions(*limits, {**environment, **added}))
    added.update(provided.variables(launch, environment))
    added["MJ_SESSION_ID"] = launch["session_id"]
    added[MARK_VARIABLE] = mark_of(launch["directory"])

    if launch["command"]:
        argv = launch["command"]
    elif harness.kind == "shell":
        argv = [sys.executable, "-I", "-S", archive, "shell"]
    elif program := launch["executable"] or harness.program:
        argv = [program, *invocation.arguments]
        if harness.adapter:
            argv = [sys.executable, "-I", "-S", archive, harness.adapter, *argv]
        if harness.directory_option:
            argv += [harness.directory_option, added["MJ_ATTACHMENTS"]]
    else:
        raise WireError("invalid", f"A profile of kind {harness.kind} needs a command.")
    return AgentCommand(argv, {**environment, **added})
