"""Wiring for consent, and for the hooks that it lets in."""

import os
import sys

from attrs import frozen

from mjolnir.api.control.permissions import HooksResource, PermissionsResource
from mjolnir.api.monitor.permissions import MonitorHooksResource, MonitorPermissionsResource
from mjolnir.daemon.wiring.part import Part
from mjolnir.monitor.adapters.base import AgentHome
from mjolnir.monitor.consent.declarations import HookTarget
from mjolnir.monitor.consent.installations import Installations
from mjolnir.monitor.consent.permissions import AGENTS
from mjolnir.monitor.consent.service import Consent
from mjolnir.monitor.hooks.service import HookService
from mjolnir.monitor.interfaces import Grants, HookListener
from mjolnir.sessions.foundation import Foundation


@frozen
class ConsentPart(Part):
    grants: Grants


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
        control=[PermissionsResource(consent)],
        monitor=[MonitorPermissionsResource(consent)],
        services=[consent],
    )


def wire_hooks(foundation: Foundation, grants: Grants, listener: HookListener) -> Part:
    hook_service = HookService(foundation.reactor, grants, listener)
    return Part(control=[HooksResource(hook_service)], monitor=[MonitorHooksResource(hook_service)])
