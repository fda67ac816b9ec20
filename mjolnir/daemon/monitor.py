"""Wiring for the half that watches sessions."""

from collections.abc import Sequence

from attrs import frozen

from mjolnir.api.monitor.about import AboutResource
from mjolnir.daemon.foundation import Foundation


@frozen
class MonitorPart:
    resources: Sequence[object]
    """For the monitor's listeners, whose routes have no prefix."""


def wire_monitor(foundation: Foundation) -> MonitorPart:
    return MonitorPart([AboutResource()])
