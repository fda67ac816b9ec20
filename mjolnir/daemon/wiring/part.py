"""What each feature adds to the daemon."""

from collections.abc import Sequence

from attrs import frozen

from mjolnir.daemon.running import Startable
from mjolnir.harnesses import HARNESSES
from mjolnir.monitor.adapters.base import AgentHome
from mjolnir.sessions.foundation import Foundation


@frozen(kw_only=True)
class Part:
    # Resources of the control API, below `/api/v1`.
    control: Sequence[object] = ()
    # Resources on the control API's listeners whose routes have whole paths.
    pages: Sequence[object] = ()
    # Resources on the monitor's listeners.
    monitor: Sequence[object] = ()
    services: Sequence[Startable] = ()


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
