"""Clients of the control API, and starting the daemon.

`blocking` and `deferred` are for users' programs, and `api` is what `mj` uses. This file imports
none of them, since `mj` has to start quickly.
"""
