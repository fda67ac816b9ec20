"""Clients of the daemon. This file imports none of them, since `mj` has to start quickly."""
