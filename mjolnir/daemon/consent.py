"""Wiring for consent."""

import os
from collections.abc import Sequence

from attrs import frozen
from twisted.application.service import IService, Service

from mjolnir.api.monitor.permissions import MonitorPermissionsResource
from mjolnir.daemon.foundation import Foundation
from mjolnir.monitor.adapters.base import Home
from mjolnir.monitor.boundaries import Grants
from mjolnir.monitor.consent.catalogue import AGENTS
from mjolnir.monitor.consent.service import Consent


@frozen
class ConsentPart:
    grants: Grants
    control_resources: Sequence[object]
    monitor_resources: Sequence[object]
    service: IService


def wire_consent(foundation: Foundation) -> ConsentPart:
    locations = foundation.locations
    consent = Consent(
        foundation.in_thread,
        os.path.join(locations.data_dir, "permissions.json"),
        foundation.configuration.last_good.monitor.permission_mode,
        AGENTS,
        Home(locations.home, foundation.environ),
    )
    consent.load()
    return ConsentPart(consent, [], [MonitorPermissionsResource(consent)], Service())
