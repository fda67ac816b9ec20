"""Managed sessions. `service` builds and starts the sub-packages, and `session` is one session."""
