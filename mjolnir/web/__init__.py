"""Plumbing that every listener shares: authentication, limits, routing and streams."""
