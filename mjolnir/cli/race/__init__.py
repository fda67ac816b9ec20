"""Several sessions on one task, and which of them did it best."""
