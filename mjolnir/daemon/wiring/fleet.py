"""Wiring for the fleet, quota and budgets."""

from functools import partial

from attrs import frozen

from mjolnir.api.control.budgets import BudgetsResource
from mjolnir.api.control.fleet import FleetResource
from mjolnir.api.control.quota import QuotaResource
from mjolnir.config.profiles import usual_home
from mjolnir.daemon.wiring.monitor import MonitorPart
from mjolnir.daemon.wiring.part import Part
from mjolnir.fleet.service import FleetService
from mjolnir.ledger.service import Ledger
from mjolnir.monitor.interfaces import Grants, HookListener
from mjolnir.quota.budgets import Budgets
from mjolnir.quota.enforcer import LimitEnforcer
from mjolnir.quota.login_recovery import LoginRecoverer
from mjolnir.quota.readings import Readings
from mjolnir.quota.recovery import QuotaRecoverer
from mjolnir.quota.sources import QuotaSources
from mjolnir.sessions.foundation import Foundation
from mjolnir.sessions.service import Sessions


@frozen
class FleetPart(Part):
    fleet: FleetService
    # For hooks, in place of the monitor's own.
    listener: HookListener


def wire_fleet(
    foundation: Foundation,
    readings: Readings,
    sessions: Sessions,
    monitor: MonitorPart,
    ledger: Ledger,
    grants: Grants,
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
    grants.subscribe(fleet.consent_changed)
    budgets = Budgets(reactor, database, registry, ledger)
    recovery = QuotaRecoverer(
        reactor, configuration, readings, sessions.conversation.prompts, sessions.lifecycle.requests
    )
    enforcer = LimitEnforcer(
        reactor,
        configuration,
        registry,
        feed,
        sessions.environments.workers,
        readings,
        budgets,
        recovery,
        LoginRecoverer(
            reactor, configuration, sessions.environments.logins, sessions.conversation.prompts
        ),
    )
    sessions.extensions.add(enforcer)
    return FleetPart(
        fleet,
        quota_sources,
        control=[
            FleetResource(fleet),
            QuotaResource(reactor, configuration, readings, enforcer),
            BudgetsResource(registry, sessions.workspaces, budgets, enforcer),
        ],
        services=[readings, budgets, quota_sources, fleet, enforcer],
    )
