"""Keeping a session current with its base branch, and landing its work there."""
