"""Linux's namespaces: hiding paths with no other program, and joining a sandbox's network."""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
from collections.abc import Sequence
from pathlib import Path

from mjolnir.confinement.rules import Rule

_CLONE_NEWNS, _CLONE_NEWUSER, _CLONE_NEWNET = 0x20000, 0x10000000, 0x40000000
_NS_GET_USERNS = 0xB701
_MS_RDONLY, _MS_REMOUNT, _MS_BIND, _MS_REC, _MS_SLAVE = 1, 32, 4096, 16384, 1 << 19
# nosuid, nodev and noexec, which statvfs numbers as mount does. A remount must repeat them.
_KEPT_FLAGS = 2 | 4 | 8
_PR_CAPBSET_DROP = 24
_CAP_SYS_PTRACE, _CAP_SYS_ADMIN = 19, 21
_CAPABILITY_VERSION_3 = 0x20080522


def are_allowed() -> bool:
    """It is tried in a child, since a process cannot leave a namespace that proves useless."""
    if (child := os.fork()) == 0:
        try:
            _enter()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def apply(rules: Sequence[Rule]) -> None:
    """For this process and all that it starts. It must have one thread."""
    directory = os.getcwd()
    _enter()
    shown = {rule: os.open(rule.source, os.O_PATH) for rule in rules if rule.access != "hidden"}
    masks = []
    for rule in rules:
        if rule in shown:
            _show(f"/proc/self/fd/{shown[rule]}", rule)
            # It leads behind what is covered.
            os.close(shown[rule])
        elif os.path.isdir(rule.path):
            _mount("tmpfs", rule.path, 0, b"tmpfs", b"mode=0755")
            masks.append(rule.path)
        else:
            _mount(os.devnull, rule.path, _MS_BIND)
    for path in masks:
        _make_read_only(path)
    # Or `..` would still lead to what has been covered.
    os.chdir(directory)
    _drop_capabilities()


def join_network(pid: int, expected: str) -> None:
    """Enter that process's network, which /proc must still name so. This must have one thread."""
    network = os.open(f"/proc/{pid}/ns/net", os.O_RDONLY)
    if os.readlink(f"/proc/self/fd/{network}") != expected:
        raise OSError(errno.ESRCH, os.strerror(errno.ESRCH))
    # The right to join comes with the user namespace that owns it, which our own user made.
    owner = fcntl.ioctl(network, _NS_GET_USERNS)
    if not os.path.samestat(os.fstat(owner), os.stat("/proc/self/ns/user")):
        _call("setns", owner, _CLONE_NEWUSER)
    _call("setns", network, _CLONE_NEWNET)


def _enter() -> None:
    """Root stays in its user namespace if it can, so that other users' files remain its own."""
    uid, gid = os.geteuid(), os.getegid()
    try:
        _call("unshare", _CLONE_NEWNS)
    except PermissionError:
        _call("unshare", _CLONE_NEWUSER | _CLONE_NEWNS)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1")
        Path("/proc/self/gid_map").write_text(f"{gid} {gid} 1")
    _mount("none", "/", _MS_REC | _MS_SLAVE)


def _drop_capabilities() -> None:
    """Root loses those that would undo the hiding, and anyone else all that `_enter` gave."""
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3), (ctypes.c_uint32 * 6)()
    if os.geteuid() == 0:
        _call("capget", header, sets)
        for capability in (_CAP_SYS_ADMIN, _CAP_SYS_PTRACE):
            _call("prctl", _PR_CAPBSET_DROP, capability, 0, 0, 0)
            # The effective, permitted and inheritable sets of the first 32.
            sets[:3] = [each & ~(1 << capability) for each in sets[:3]]
    _call("capset", header, sets)


def _show(source: str, rule: Rule) -> None:
    if not os.path.lexists(rule.path):
        is_directory = os.path.isdir(source)
        os.makedirs(rule.path if is_directory else os.path.dirname(rule.path), exist_ok=True)
        if not is_directory:
            Path(rule.path).touch()
    _mount(source, rule.path, _MS_BIND | _MS_REC)
    if rule.access == "read":
        _make_read_only(rule.path)


def _make_read_only(path: str) -> None:
    kept = os.statvfs(path).f_flag & _KEPT_FLAGS
    _mount("none", path, _MS_REMOUNT | _MS_BIND | _MS_RDONLY | kept)


def _mount(
    source: str, path: str, flags: int, kind: bytes | None = None, options: bytes | None = None
) -> None:
    try:
        _call("mount", os.fsencode(source), os.fsencode(path), kind, ctypes.c_ulong(flags), options)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None


def _call(name: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments) != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
