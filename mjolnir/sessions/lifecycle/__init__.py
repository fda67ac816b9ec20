"""One state machine, one runner, and a file for each operation."""
