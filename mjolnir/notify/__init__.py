"""Telling a person that a session waits, has failed or has finished."""
