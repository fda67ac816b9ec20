"""Whether a TCP connection from this machine comes from the daemon's own user."""

import os
import socket
import struct
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from glob import glob
from ipaddress import ip_address

import psutil
from twisted.internet.address import IPv4Address, IPv6Address

from mjolnir.concurrency import InThread
from mjolnir.system.platform import IS_LINUX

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


async def is_own_user(
    in_thread: InThread,
    client: _Address,
    server: _Address,
    workers: Callable[[], Collection[int]] = tuple,
) -> bool:
    """Whatever runs below one of the `workers` is an agent's, and does not count as the user."""
    uid, inode = (IS_LINUX and owner_of(client, server)) or (None, None)
    if uid is not None and uid != os.geteuid():
        return False
    if uid is None and not await in_thread(is_held_by_own_process, client, server):
        return False
    if not (pids := workers()):
        return True
    return not await in_thread(_is_held_below, pids, client, server, inode)


def _is_held_below(
    pids: Collection[int], client: _Address, server: _Address, inode: int | None
) -> bool:
    parents = {each.pid: each.info["ppid"] for each in psutil.process_iter(["ppid"])}
    family = set(pids)
    while children := {pid for pid, parent in parents.items() if parent in family} - family:
        family |= children
    if inode is None:
        return any(_holds(pid, client, server) for pid in family)
    return any(f"socket:[{inode}]" in _open_files(pid) for pid in family)


def _open_files(pid: int) -> Iterator[str]:
    for path in glob(f"/proc/{pid}/fd/*"):
        with suppress(OSError):
            yield os.readlink(path)


def is_held_by_own_process(client: _Address, server: _Address) -> bool:
    """For macOS, which names no TCP socket's owner but lets a user list their own sockets."""
    # Newest first, since the caller is most often a hook that has just started.
    return any(_holds(pid, client, server) for pid in reversed(psutil.pids()))


def _holds(pid: int, client: _Address, server: _Address) -> bool:
    ends = (client.host, client.port), (server.host, server.port)
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        return process.uids().effective == os.geteuid() and any(
            (each.laddr, each.raddr) == ends for each in process.net_connections("tcp")
        )
    return False


def owner_of(client: _Address, server: _Address) -> tuple[int, int] | None:
    """The user and inode of the client's end. None if the kernel cannot say, or it is closed."""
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
    return (uid, inode) if inode and found[:4] == ends[:4] else None
