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
from mjolnir.daemon.running import Running
from mjolnir.daemon.wiring.monitor import MonitorPart
from mjolnir.daemon.wiring.sessions import SessionsPart
from mjolnir.fleet.service import FleetService
from mjolnir.ledger.service import Ledger
from mjolnir.monitor.boundaries import HookListener
from mjolnir.quota.budgets import Budgets
from mjolnir.quota.enforcer import LimitEnforcer
from mjolnir.quota.readings import Readings
from mjolnir.quota.recovery import QuotaRecoverer
from mjolnir.quota.sources import QuotaSources


@frozen
class FleetPart:
    fleet: FleetService
    readings: Readings
    listener: HookListener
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
    configuration, session_table, feed = (
        foundation.configuration,
        monitor.visible_sessions.everything,
        sessions.feed,
    )
    home_of = partial(usual_home, user_home=foundation.locations.home, environ=foundation.environ)
    quota_sources = QuotaSources(
        reactor, readings, configuration, home_of, registry, feed, session_table, monitor.listener
    )
    fleet = FleetService(
        reactor,
        monitor.visible_sessions,
        monitor.managed_publisher,
        registry,
        ledger,
        readings,
        quota_sources.account_of,
    )
    budgets = Budgets(reactor, database, registry, ledger)
    recovery = QuotaRecoverer(
        reactor, configuration, readings, sessions.prompts, sessions.lifecycle_requests
    )
    enforcer = LimitEnforcer(
        reactor, configuration, registry, feed, sessions.workers, readings, budgets, recovery
    )
    sessions.extensions.add(enforcer)
    return FleetPart(
        fleet,
        readings,
        quota_sources,
        [
            FleetResource(fleet),
            QuotaResource(reactor, configuration, readings, enforcer),
            BudgetsResource(registry, sessions.workspaces, budgets, enforcer),
        ],
        [Running(reactor, part) for part in (readings, budgets, quota_sources, fleet, enforcer)],
    )
