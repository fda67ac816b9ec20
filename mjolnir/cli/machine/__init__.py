"""Inspecting and setting up this machine. It loads the configuration, so it is imported late."""
