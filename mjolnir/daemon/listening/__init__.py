"""The sockets and ports on which the daemon serves."""
