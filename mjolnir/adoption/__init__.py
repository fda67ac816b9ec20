"""Taking over a session that was started by hand."""
