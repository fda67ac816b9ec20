"""A small blocking client of the daemon, for programs that have to start quickly."""
