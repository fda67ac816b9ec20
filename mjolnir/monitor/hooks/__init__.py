"""Receiving the hooks by which agents report events as they happen."""
