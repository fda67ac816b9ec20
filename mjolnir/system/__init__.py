"""Paths, directories and sockets, for the daemon and the worker alike. Standard library only."""
