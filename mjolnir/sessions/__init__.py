"""Managed sessions: their lifecycle, their turns and who is waiting on them."""
