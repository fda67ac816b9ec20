"""What an agent starts as an MCP server: its standard streams, joined to a socket of the worker."""

import sys

from mjolnir.system.unix_socket import connected
from mjolnir.worker.entry_points.bridge import join


def main() -> None:
    join(connected(sys.argv[2]))
