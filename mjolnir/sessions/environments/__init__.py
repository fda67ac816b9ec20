"""Where a session runs: its checkout on a target, and the worker and agent there."""
