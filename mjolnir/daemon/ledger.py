"""Wiring for prices, the ledger and its charts."""

from collections.abc import Sequence

from attrs import frozen
from twisted.application.service import IService

from mjolnir.api.control.cost import CostResource
from mjolnir.api.control.history import HistoryResource
from mjolnir.api.monitor.history import MonitorHistoryResource
from mjolnir.daemon.foundation import Foundation
from mjolnir.daemon.homes import agent_homes
from mjolnir.daemon.running import Running
from mjolnir.fleet.turn_spend import TurnSpend
from mjolnir.ledger.git import Git
from mjolnir.ledger.history.service import History
from mjolnir.ledger.prices import Prices
from mjolnir.ledger.report import Reports
from mjolnir.ledger.service import Ledger
from mjolnir.monitor.adapters import ADAPTERS
from mjolnir.monitor.boundaries import Grants
from mjolnir.monitor.spending.backfill import Backfill
from mjolnir.monitor.spending.crew import Crew
from mjolnir.monitor.spending.follower import Follower
from mjolnir.sessions.feed import Feed
from mjolnir.zones import local_zone_name, zone_named


@frozen
class LedgerPart:
    ledger: Ledger
    follower: Follower
    """The monitor calls its `notice` with each transcript that changes."""
    control_resources: Sequence[object]
    monitor_resources: Sequence[object]
    services: Sequence[IService]


def wire_prices(foundation: Foundation) -> Prices:
    """One is shared by the monitor and the ledger."""
    configuration = foundation.configuration
    return Prices(foundation.reactor, foundation.in_thread, lambda: configuration.last_good.prices)


def wire_ledger(foundation: Foundation, prices: Prices, grants: Grants, feed: Feed) -> LedgerPart:
    reactor, in_thread, database = foundation.reactor, foundation.in_thread, foundation.database
    environ = foundation.environ
    zone_name = local_zone_name(environ)
    ledger = Ledger(
        reactor, database, prices, zone_named(zone_name), foundation.configuration.latest_usable
    )
    history = History(reactor, in_thread, database, ledger, Git(environ))
    home, crew = agent_homes(foundation), Crew(reactor, in_thread, environ)
    backfill = Backfill(in_thread, ledger, grants, list(ADAPTERS.values()), home, crew)
    follower = Follower(reactor, in_thread, ledger, grants)
    cost = CostResource(reactor, Reports(database, ledger), backfill, zone_name)
    parts = (history, backfill, follower, TurnSpend(foundation.reactor, feed, ledger.changed))
    return LedgerPart(
        ledger,
        follower,
        [cost, HistoryResource(history)],
        [MonitorHistoryResource(history, grants)],
        [Running(reactor, part) for part in parts],
    )
