"""Accepting a request for a new session, and choosing its project, profile, model and target."""
