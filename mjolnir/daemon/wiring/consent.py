"""Wiring for consent."""

import os
import sys
from collections.abc import Sequence

from attrs import frozen
from twisted.application.service import IService

from mjolnir.api.control.permissions import HooksResource, PermissionsResource
from mjolnir.api.monitor.permissions import MonitorHooksResource, MonitorPermissionsResource
from mjolnir.daemon.foundation import Foundation
from mjolnir.daemon.running import Running
from mjolnir.monitor.adapters.base import AgentHome
from mjolnir.monitor.boundaries import Grants, HookListener
from mjolnir.monitor.consent.declarations import HookTarget
from mjolnir.monitor.consent.installations import Installations
from mjolnir.monitor.consent.permissions import AGENTS
from mjolnir.monitor.consent.service import Consent
from mjolnir.monitor.hooks.service import HookService


@frozen
class ConsentPart:
    grants: Grants
    control_resources: Sequence[object]
    monitor_resources: Sequence[object]
    service: IService


def wire_consent(foundation: Foundation) -> ConsentPart:
    locations = foundation.locations
    home = AgentHome(locations.home, foundation.environ)
    label = f"mjolnir-{locations.instance}" if locations.instance else "mjolnir"
    daemon = HookTarget(label, sys.executable, locations.socket)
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


@frozen
class HooksPart:
    control_resources: Sequence[object]
    monitor_resources: Sequence[object]


def wire_hooks(foundation: Foundation, grants: Grants, listener: HookListener) -> HooksPart:
    hook_service = HookService(foundation.reactor, grants, listener)
    return HooksPart([HooksResource(hook_service)], [MonitorHooksResource(hook_service)])
