"""Work on a session that takes several requests: creating, awaiting, following, restoring."""
