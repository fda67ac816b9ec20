"""Wiring for where agents keep their transcripts."""

from mjolnir.daemon.foundation import Foundation
from mjolnir.harnesses import HARNESSES
from mjolnir.monitor.adapters.base import Home


def agent_homes(foundation: Foundation) -> Home:
    def profiles() -> list[dict[str, str]]:
        overrides = []
        for profile in foundation.configuration.last_good.profiles.values():
            variables = HARNESSES[profile.kind].home_environment(profile.home, foundation.environ)
            if isinstance(data := profile.environment.get("XDG_DATA_HOME"), str):
                variables["XDG_DATA_HOME"] = data
            overrides += [variables] if variables else []
        return overrides

    return Home(foundation.locations.home, foundation.environ, profiles)
