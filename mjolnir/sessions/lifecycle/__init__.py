"""Create, suspend, resume, move and destroy: one state machine, one runner, and a file for each."""
