"""The TCP sockets on which some processes listen: from /proc on Linux, and from lsof on macOS."""

from __future__ import annotations

import os
import socket
import struct
import subprocess
from collections.abc import Collection, Iterator
from contextlib import suppress
from ipaddress import IPv6Address, ip_address
from typing import NamedTuple

from mjolnir.confinement.request import own_command
from mjolnir.protocol.frames import WireError
from mjolnir.system.platform import IS_LINUX
from mjolnir.system.worker_directory import MARK_VARIABLE

_LISTENING = "0A"
_STRANGER = 0
_IPV6_LOOPBACK = f"{1:032x}"


class Listener(NamedTuple):
    pid: int
    host: str  # The address that reaches it.
    port: int
    network: str | None = None  # Its network namespace, unless that is this process's.


def listeners_of(pids: Collection[int]) -> list[Listener]:
    """Without any whose address another process shares, since that could get the connection."""
    found = list(from_proc(pids) if IS_LINUX else from_lsof())
    shared = {each[1:] for each in found if each.pid not in pids}
    return [each for each in found if each[1:] not in shared]


def socket_for(listener: Listener, archive: str) -> socket.socket:
    """One that can reach the listener. It blocks."""
    family = socket.AF_INET6 if ":" in listener.host else socket.AF_INET
    if listener.network is None:
        return socket.socket(family)
    # A socket stays in the namespace where it was made, and only a new process can go there.
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            where = [str(listener.pid), listener.network, str(int(family))]
            said = subprocess.run(
                [*own_command(archive, "socket"), *where],
                stdin=theirs.fileno(),
                stderr=subprocess.PIPE,
            ).stderr.decode(errors="replace")
        if not (received := socket.recv_fds(ours, 1, 1)[1]):
            raise WireError("failed", f"The sandbox's network cannot be entered: {said.strip()}")
    os.set_inheritable(received[0], False)
    return socket.socket(fileno=received[0])


def from_proc(pids: Collection[int]) -> Iterator[Listener]:
    """All in these processes' networks. Those of other processes have no pid."""
    own_network = os.readlink("/proc/self/ns/net")
    owners: dict[str, dict[str, int]] = {}
    for pid in sorted(pids, reverse=True):
        with suppress(OSError):
            network = os.readlink(f"/proc/{pid}/ns/net")
            owners.setdefault(network, {}).update(dict.fromkeys(_open_files(pid), pid))
    for network, files in owners.items():
        # Any of them may have exited by now.
        tables = (list(_listening(pid)) for pid in set(files.values()) if _is_in(pid, network))
        for host, port, inode in next(tables, ()):
            pid = files.get(f"socket:[{inode}]", _STRANGER)
            yield Listener(pid, host, port, None if network == own_network else network)


def from_lsof() -> Iterator[Listener]:
    argv = ["lsof", "-nP", "-iTCP", "-sTCP:LISTEN", "-Fptn"]
    environment = {"PATH": "/usr/sbin:/usr/bin", MARK_VARIABLE: "lsof"}
    output = subprocess.run(argv, capture_output=True, text=True, env=environment).stdout
    fields: dict[str, str] = {}
    for line in output.splitlines():
        fields[line[:1]] = line[1:]
        if line.startswith("n"):
            host, _, port = line[1:].rpartition(":")
            anywhere = "::" if fields["t"] == "IPv6" else "0.0.0.0"
            bound = anywhere if host == "*" else host.strip("[]")
            yield Listener(int(fields["p"]), _reaching(bound), int(port))


def _open_files(pid: int) -> Iterator[str]:
    for name in os.listdir(f"/proc/{pid}/fd"):
        with suppress(OSError):
            yield os.readlink(f"/proc/{pid}/fd/{name}")


def _is_in(pid: int, network: str) -> bool:
    with suppress(OSError):
        return os.readlink(f"/proc/{pid}/ns/net") == network
    return False


def _listening(pid: int) -> Iterator[tuple[str, int, str]]:
    """The host, port and inode of each. IPv4 comes last."""
    has_ipv6 = False
    with suppress(OSError), open(f"/proc/{pid}/net/if_inet6") as addresses:
        has_ipv6 = any(row.startswith(_IPV6_LOOPBACK) for row in addresses)
    for table in ("tcp6", "tcp"):
        with suppress(OSError), open(f"/proc/{pid}/net/{table}") as rows:
            for fields in map(str.split, rows):
                if fields[3] == _LISTENING:
                    address, port = fields[1].split(":")
                    # Each 32-bit word is printed as a number, in the machine's own byte order.
                    words = struct.iter_unpack("!I", bytes.fromhex(address))
                    packed = b"".join(struct.pack("=I", *word) for word in words)
                    yield _reaching(packed, has_ipv6), int(port, 16), fields[9]


def _reaching(bound: str | bytes, has_ipv6: bool = True) -> str:
    """Many containers have no ::1, although a server there can listen on all of IPv6."""
    address = ip_address(bound)
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    if address.is_unspecified:
        return "::1" if address.version == 6 and has_ipv6 else "127.0.0.1"
    return str(address)
