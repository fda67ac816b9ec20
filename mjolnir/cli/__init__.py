"""The mj command."""
