"""Subscriptions' quota and budgets: reading them, and holding or stopping sessions by them."""
