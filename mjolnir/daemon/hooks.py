"""Wiring for agents' hooks."""

from collections.abc import Sequence

from attrs import frozen

from mjolnir.api.control.hooks import HooksResource
from mjolnir.api.monitor.hooks import MonitorHooksResource
from mjolnir.daemon.foundation import Foundation
from mjolnir.monitor.boundaries import Grants, Listener
from mjolnir.monitor.hooks.reception import Reception


@frozen
class HooksPart:
    control_resources: Sequence[object]
    monitor_resources: Sequence[object]


def wire_hooks(foundation: Foundation, grants: Grants, listener: Listener) -> HooksPart:
    reception = Reception(foundation.reactor, grants, listener)
    return HooksPart([HooksResource(reception)], [MonitorHooksResource(reception)])
