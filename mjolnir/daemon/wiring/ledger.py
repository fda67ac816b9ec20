"""Wiring for prices, the ledger and its charts."""

from attrs import frozen

from mjolnir.api.control.cost import CostResource, HistoryResource
from mjolnir.api.monitor.sessions import MonitorHistoryResource
from mjolnir.daemon.wiring.part import Part, agent_homes
from mjolnir.ledger.git import GitHistory
from mjolnir.ledger.history.service import Charts
from mjolnir.ledger.prices import Prices
from mjolnir.ledger.report import CostReports
from mjolnir.ledger.service import Ledger
from mjolnir.monitor.adapters import ADAPTERS
from mjolnir.monitor.interfaces import Grants
from mjolnir.monitor.spending.backfill import Backfill
from mjolnir.monitor.spending.follower import SpendFollower
from mjolnir.monitor.spending.reader_processes import ReaderProcesses
from mjolnir.quota.turn_spend import TurnSpend
from mjolnir.sessions.feed import Feed
from mjolnir.sessions.foundation import Foundation
from mjolnir.wiki.service import Wiki
from mjolnir.zones import local_zone_name, zone_named


@frozen
class LedgerPart(Part):
    ledger: Ledger
    # The monitor calls its `notice` with each transcript that changes.
    follower: SpendFollower


def wire_prices(foundation: Foundation) -> Prices:
    """One is shared by the monitor and the ledger."""
    configuration = foundation.configuration
    return Prices(foundation.reactor, foundation.in_thread, lambda: configuration.last_good.prices)


def wire_ledger(
    foundation: Foundation, prices: Prices, grants: Grants, feed: Feed, wiki: Wiki
) -> LedgerPart:
    reactor, in_thread, database = foundation.reactor, foundation.in_thread, foundation.database
    environ = foundation.environ
    zone_name = local_zone_name(environ)
    ledger = Ledger(
        reactor, database, prices, zone_named(zone_name), foundation.configuration.latest_usable
    )
    history = Charts(reactor, in_thread, database, ledger, GitHistory(environ))
    home, reader_processes = agent_homes(foundation), ReaderProcesses(reactor, in_thread, environ)
    backfill = Backfill(in_thread, ledger, grants, list(ADAPTERS.values()), home, reader_processes)
    follower = SpendFollower(reactor, in_thread, ledger, grants)
    cost = CostResource(reactor, CostReports(database, ledger), backfill, zone_name)
    parts = (history, backfill, follower, TurnSpend(foundation.reactor, feed, ledger.changed))
    return LedgerPart(
        ledger,
        follower,
        control=[cost, HistoryResource(history, wiki)],
        monitor=[MonitorHistoryResource(history, grants)],
        services=parts,
    )
