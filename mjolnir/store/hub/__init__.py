"""The hub's own store: its migrations, and the tables that a daemon does not have."""
