"""Previews: each port of a session, served to browsers at an origin and an address of its own."""
