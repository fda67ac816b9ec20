"""What every part of the daemon is built on."""

from collections.abc import Mapping
from typing import Any

from attrs import frozen

from mjolnir.concurrency import InThread
from mjolnir.harnesses import HARNESSES
from mjolnir.locations import Locations
from mjolnir.monitor.adapters.base import AgentHome
from mjolnir.sessions.configuration import Configuration
from mjolnir.store.database import Database


@frozen
class Foundation:
    """Only wiring sees this. A part is handed the members that it needs."""

    reactor: Any
    in_thread: InThread
    locations: Locations
    environ: Mapping[str, str]
    umask: int
    database: Database
    configuration: Configuration


def agent_homes(foundation: Foundation) -> AgentHome:
    def profiles() -> list[dict[str, str]]:
        overrides = []
        for profile in foundation.configuration.last_good.profiles.values():
            variables = HARNESSES[profile.kind].home_environment(profile.home, foundation.environ)
            if isinstance(data := profile.environment.get("XDG_DATA_HOME"), str):
                variables["XDG_DATA_HOME"] = data
            overrides += [variables] if variables else []
        return overrides

    return AgentHome(foundation.locations.home, foundation.environ, profiles)
