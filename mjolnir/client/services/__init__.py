"""Having the system's service manager start the daemon at login, and again if it dies."""

import os
import sys
import zlib
from collections.abc import Mapping

from mjolnir.client.services.base import Service
from mjolnir.client.services.launchd import Launchd
from mjolnir.client.services.systemd import Systemd
from mjolnir.locations import Locations


def service_for(locations: Locations, environ: Mapping[str, str]) -> Service:
    """Installed or not. Each data directory has its own."""
    name = f"mjolnir-{locations.instance}" if locations.instance else "mjolnir"
    if locations.data_dir != Locations.find({"HOME": locations.home}, locations.instance).data_dir:
        name += f"-{zlib.crc32(os.fsencode(locations.data_dir)):08x}"
    manager = Launchd if sys.platform == "darwin" else Systemd
    return manager(name, locations, environ)
