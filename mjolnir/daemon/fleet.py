"""Wiring for the fleet, quota and budgets."""

from collections.abc import Sequence
from functools import partial

from attrs import frozen
from twisted.application.service import IService

from mjolnir.api.control.budgets import BudgetsResource
from mjolnir.api.control.fleet import FleetResource
from mjolnir.api.control.quota import QuotaResource
from mjolnir.config.profiles import usual_home
from mjolnir.daemon.foundation import Foundation
from mjolnir.daemon.monitor import MonitorPart
from mjolnir.daemon.running import Running
from mjolnir.daemon.sessions import SessionsPart
from mjolnir.fleet.budgets import Budgets
from mjolnir.fleet.gatekeeper import Gatekeeper
from mjolnir.fleet.gauges import Gauges
from mjolnir.fleet.readings import Readings
from mjolnir.fleet.recovery import Recovery
from mjolnir.fleet.view import Fleet
from mjolnir.ledger.service import Ledger
from mjolnir.monitor.boundaries import Listener


@frozen
class FleetPart:
    fleet: Fleet
    readings: Readings
    listener: Listener
    """For hooks, in place of the monitor's own."""
    resources: Sequence[object]
    services: Sequence[IService]


def wire_readings(foundation: Foundation) -> Readings:
    """They come before sessions, whose profiles they choose."""
    return Readings(foundation.reactor, foundation.database)


def wire_fleet(
    foundation: Foundation,
    readings: Readings,
    sessions: SessionsPart,
    monitor: MonitorPart,
    ledger: Ledger,
) -> FleetPart:
    reactor, database, registry = foundation.reactor, foundation.database, sessions.registry
    configuration, board, feed = foundation.configuration, monitor.roster.everything, sessions.feed
    home_of = partial(usual_home, user_home=foundation.locations.home, environ=foundation.environ)
    gauges = Gauges(
        reactor, readings, configuration, home_of, registry, feed, board, monitor.listener
    )
    fleet = Fleet(
        reactor, monitor.roster, monitor.enrolment, registry, ledger, readings, gauges.account_of
    )
    budgets = Budgets(reactor, database, registry, ledger)
    recovery = Recovery(reactor, configuration, readings, sessions.prompts, sessions.transfers)
    gatekeeper = Gatekeeper(
        reactor, configuration, registry, feed, sessions.workers, readings, budgets, recovery
    )
    sessions.extensions.add(gatekeeper)
    return FleetPart(
        fleet,
        readings,
        gauges,
        [
            FleetResource(fleet),
            QuotaResource(reactor, configuration, readings, gatekeeper),
            BudgetsResource(registry, sessions.workspaces, budgets, gatekeeper),
        ],
        [Running(reactor, part) for part in (readings, budgets, gauges, fleet, gatekeeper)],
    )
