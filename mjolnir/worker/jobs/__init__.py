"""Short-lived work on a target. Each module is a job, named as the daemon asks for it."""
