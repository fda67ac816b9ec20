"""Saving a checkout in a checkpoint, and rebuilding it. `capture` decides what one carries."""
