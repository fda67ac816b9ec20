"""Getting a session's changes out: diffs, exports, pushes and `mj apply`."""
