"""The monitor API, which has its own port and its own shapes."""
