"""Watching the sessions that people start by hand."""
