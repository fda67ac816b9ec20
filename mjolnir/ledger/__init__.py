"""The ledger of what every session has spent: prices, entries, reports and charts."""
