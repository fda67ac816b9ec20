"""Prices, what was spent, and the charts of it."""
