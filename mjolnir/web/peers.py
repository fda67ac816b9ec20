"""Whether a TCP connection from this machine comes from the daemon's own user."""

import os
import socket
import struct
import sys
from contextlib import suppress
from ipaddress import ip_address

import psutil
from twisted.internet.address import IPv4Address, IPv6Address
from twisted.internet.defer import Deferred, succeed

from mjolnir.concurrency import InThread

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


def is_own_user(in_thread: InThread, client: _Address, server: _Address) -> Deferred[bool]:
    if sys.platform == "linux" and (uid := uid_of(client, server)) is not None:
        return succeed(uid == os.geteuid())
    return in_thread(is_held_by_own_process, client, server)


def is_held_by_own_process(client: _Address, server: _Address) -> bool:
    """For macOS, which names no TCP socket's owner but lets a user list their own sockets."""
    ends = (client.host, client.port), (server.host, server.port)
    # Newest first, since the caller is most often a hook that has just started.
    for pid in reversed(psutil.pids()):
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if process.uids().effective == os.geteuid() and any(
                (each.laddr, each.raddr) == ends for each in process.net_connections("tcp")
            ):
                return True
    return False


def uid_of(client: _Address, server: _Address) -> int | None:
    """None if the kernel cannot say, or no process here still holds the client's end."""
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
