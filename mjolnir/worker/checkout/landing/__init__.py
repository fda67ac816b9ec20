"""Bringing the base branch into a session, and a session's work onto the base branch.

The base branch lives in the *base repository*: the one that the session was cloned from.
"""
