"""Machines reached over SSH, by the user's own `ssh` or by Twisted Conch."""

from mjolnir.targets.ssh.machine import SshMachine, connect_to

__all__ = ["SshMachine", "connect_to"]
