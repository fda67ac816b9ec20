"""The append-only record of a session, which is the truth about it, and its recovery."""
