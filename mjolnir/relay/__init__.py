"""The daemon's end of the link to a worker, and of its short-lived jobs."""
