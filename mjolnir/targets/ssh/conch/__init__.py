"""The SSH client that needs no `ssh`."""
