"""Which user is at the other end of a local connection."""

# mypy: allow-untyped-calls

import os
import socket
import struct
import sys
from ipaddress import ip_address

from twisted.internet.address import IPv4Address, IPv6Address, UNIXAddress
from twisted.web.http import Request

from mjolnir.web.errors import Rejection

# sock_diag(7): one question about one socket, which the kernel answers within the call.
_NETLINK_SOCK_DIAG = 4
_SOCK_DIAG_BY_FAMILY = 20
_NLM_F_REQUEST = 1
_ANY = 0xFFFFFFFF
_HEADER = struct.Struct("=IHHII")
_QUESTION = struct.Struct("=BBxxI36sIII")
_ENDS = struct.Struct("!HH16s16s")
_ANSWER = struct.Struct("=4x36s24xII")

_Address = IPv4Address | IPv6Address


def require_owner(request: Request) -> None:
    """Refuse any user but the daemon's own. Only Linux can tell them apart over TCP."""
    client = request.getClientAddress()
    if isinstance(client, UNIXAddress) or sys.platform != "linux":
        return  # The sockets have mode 0600.
    if uid_of(client, request.getHost()) != os.geteuid():
        raise Rejection(403, "this route serves only the user who runs the daemon")


def uid_of(client: _Address, server: _Address) -> int | None:
    """None if no process on this machine still holds the client's end."""
    near, far = ip_address(client.host), ip_address(server.host)
    family = socket.AF_INET if near.version == 4 else socket.AF_INET6
    ends = _ENDS.pack(client.port, server.port, near.packed, far.packed)
    question = _QUESTION.pack(family, socket.IPPROTO_TCP, _ANY, ends, 0, _ANY, _ANY)
    header = _HEADER.pack(_HEADER.size + len(question), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, 0, 0)
    try:
        with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_SOCK_DIAG) as kernel:
            kernel.send(header + question)
            reply = kernel.recv(4096, socket.MSG_DONTWAIT)
    except OSError:
        return None
    if _HEADER.unpack_from(reply)[1] != _SOCK_DIAG_BY_FAMILY:
        return None
    found, uid, inode = _ANSWER.unpack_from(reply, _HEADER.size)
    # A closed socket has no inode and may claim to be root's. A listener has no far port.
    return int(uid) if inode and found[:4] == ends[:4] else None
