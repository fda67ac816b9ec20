"""The files that a session has produced: reading them, checking them and saving them."""
