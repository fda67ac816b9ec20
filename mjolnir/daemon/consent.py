"""Wiring for consent."""

import os
import sys
from collections.abc import Sequence

from attrs import frozen
from twisted.application.service import IService

from mjolnir.api.control.permissions import PermissionsResource
from mjolnir.api.monitor.permissions import MonitorPermissionsResource
from mjolnir.daemon.foundation import Foundation
from mjolnir.daemon.running import Running
from mjolnir.monitor.adapters.base import Home
from mjolnir.monitor.boundaries import Grants
from mjolnir.monitor.consent.catalogue import AGENTS
from mjolnir.monitor.consent.declarations import Daemon
from mjolnir.monitor.consent.installations import Installations
from mjolnir.monitor.consent.service import Consent


@frozen
class ConsentPart:
    grants: Grants
    control_resources: Sequence[object]
    monitor_resources: Sequence[object]
    service: IService


def wire_consent(foundation: Foundation) -> ConsentPart:
    locations = foundation.locations
    home = Home(locations.home, foundation.environ)
    label = f"mjolnir-{locations.instance}" if locations.instance else "mjolnir"
    daemon = Daemon(label, sys.executable, locations.socket)
    consent = Consent(
        foundation.in_thread,
        os.path.join(locations.data_dir, "permissions.json"),
        foundation.configuration.last_good.monitor.permission_mode,
        AGENTS,
        home,
        Installations(os.path.join(locations.data_dir, "installed.json"), home, daemon),
    )
    consent.load()
    return ConsentPart(
        consent,
        [PermissionsResource(consent)],
        [MonitorPermissionsResource(consent)],
        Running(foundation.reactor, consent),
    )
