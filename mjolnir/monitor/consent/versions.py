"""Whether an agent is new enough for its hooks."""

import re
import subprocess

from mjolnir.model.errors import Failed
from mjolnir.monitor.adapters.base import AgentHome
from mjolnir.monitor.consent.declarations import AgentDeclaration

_TIMEOUT_SECONDS = 10
_VERSION = re.compile(r"[0-9]{1,9}\.[0-9]{1,9}\.[0-9]{1,9}")


def require_version(agent: AgentDeclaration, least: str, home: AgentHome) -> None:
    """One that is not on the daemon's PATH, or does not say, is given the benefit. Blocks."""
    if (executable := agent.executable(home)) is None:
        return
    try:
        output = subprocess.run(
            [executable, "--version"],
            env=home.environ,
            cwd=home.path,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return
    found = _VERSION.search(output.decode(errors="replace"))
    if found and _numbers(found[0]) < _numbers(least):
        raise Failed(
            f"{agent.display_name} {found[0]} is below the required version {least}; "
            "update it, and grant again"
        )


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
