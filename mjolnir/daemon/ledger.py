"""Wiring for prices, the ledger and its charts."""

from mjolnir.daemon.foundation import Foundation
from mjolnir.ledger.prices import Prices


def wire_prices(foundation: Foundation) -> Prices:
    """One is shared by the monitor and the ledger."""
    configuration = foundation.configuration
    return Prices(foundation.reactor, foundation.in_thread, lambda: configuration.last_good.prices)
