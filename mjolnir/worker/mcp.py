"""What an agent starts as an MCP server: its standard streams, joined to a socket of the worker."""

import sys

from mjolnir.worker.bridge import join
from mjolnir.worker.unix_socket import connected


def main() -> None:
    join(connected(sys.argv[2]))
