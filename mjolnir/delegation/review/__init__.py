"""Other agents read a session's commits before it may push them."""
