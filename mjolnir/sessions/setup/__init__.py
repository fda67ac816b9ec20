"""What a project says that its checkouts need: its commands, the trust in them, and its image."""
