"""Finding the agents that are running. Everything here blocks."""

import ctypes
import os
import pwd
import struct
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

import psutil
from attrs import evolve, frozen

from mjolnir.model.errors import Invalid
from mjolnir.monitor.adapters.base import Adapter
from mjolnir.monitor.interfaces import Process
from mjolnir.monitor.process_environment import ProviderEndpoint, launcher_of, route_of
from mjolnir.monitor.watching.match_rules import argument_digest
from mjolnir.system.worker_directory import MARK_VARIABLE

# A new process may yet become an agent, by `exec` or by changing its title. An old one seldom does.
_YOUNG_SECONDS = 10
_LOOK_AGAIN_SECONDS = 120
_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "fish"})
_AT_FDCWD, _STATX_BTIME = -100, 0x800
_STATX = struct.Struct("=I76xq168x")


@frozen
class _Sighting:
    handle: psutil.Process
    process: Process


class SystemProcesses:
    """A `ProcessSource` of this user's processes that have this home, and below `ancestor`."""

    def __init__(self, home: str, ancestor: int | None) -> None:
        self._home = home
        self._ancestor = ancestor
        self._asked: object = None
        self._asked_at = 0.0
        self._first_seen: dict[int, float] = {}
        self._agents: dict[int, _Sighting] = {}

    def scan(self, adapters: Sequence[Adapter], with_environment: bool) -> Sequence[Process]:
        now, pids = time.monotonic(), psutil.pids()
        if self._asked != (adapters, with_environment):
            self._agents = {}
            self._asked, self._asked_at = (adapters, with_environment), now - _LOOK_AGAIN_SECONDS
        if is_thorough := now - self._asked_at >= _LOOK_AGAIN_SECONDS:
            self._asked_at = now
        unknown = now if self._first_seen else now - _YOUNG_SECONDS / 2
        self._first_seen = {pid: self._first_seen.get(pid, unknown) for pid in pids}
        known, agents = self._agents, {}
        for pid, first_seen in self._first_seen.items():
            if pid in known or is_thorough or now - first_seen < _YOUNG_SECONDS:
                with suppress(psutil.Error, OSError):
                    found = known.get(pid) or self._inspect(pid, adapters, with_environment)
                    if found and _is_alive(found.handle):
                        agents[pid] = found
        self._agents = agents
        return [each.process for each in agents.values()]

    def files_written_by(self, pid: int) -> Sequence[str]:
        with suppress(psutil.Error, OSError, KeyError):
            files = self._agents[pid].handle.open_files()
            return [each.path for each in files if getattr(each, "mode", "w") != "r"]
        return ()

    def runs_a_shell(self, pid: int) -> bool:
        with suppress(psutil.Error, OSError, KeyError):
            return any(child.name() in _SHELLS for child in self._agents[pid].handle.children())
        return False

    def typed_at(self, pid: int) -> float | None:
        with suppress(psutil.Error, OSError, KeyError):
            if terminal := self._agents[pid].handle.terminal():
                return os.stat(terminal).st_atime
        return None

    def _inspect(
        self, pid: int, adapters: Sequence[Adapter], with_environment: bool
    ) -> _Sighting | None:
        handle = psutil.Process(pid)
        if handle.uids().real != os.getuid() or not self._is_below_ancestor(handle):
            return None
        argv = handle.cmdline()
        adapter = next((each.name for each in adapters if argv and each.is_process(argv)), None)
        if adapter is None or handle.create_time() < _earliest_start(self._home):
            return None
        process = Process(
            pid, handle.create_time(), handle.ppid(), adapter, None, handle.terminal() is not None
        )
        with suppress(psutil.AccessDenied):
            process = evolve(process, cwd=handle.cwd() or None)
        try:
            environ = handle.environ()
        except psutil.AccessDenied:
            environ = {}
        if os.path.realpath(environ.get("HOME") or _account_home()) != os.path.realpath(self._home):
            return None
        arguments = frozenset(map(argument_digest, argv[1:]))
        process = evolve(process, is_managed=MARK_VARIABLE in environ, arguments=arguments)
        if with_environment:
            route = route_of(adapter, environ) if environ else ProviderEndpoint("unreadable")
            process = evolve(process, launcher=launcher_of(environ, handle.terminal()), route=route)
        return _Sighting(handle, process)

    def _is_below_ancestor(self, handle: psutil.Process) -> bool:
        if self._ancestor is None:
            return True
        return any(parent.pid == self._ancestor for parent in handle.parents())


def watched_ancestor(environ: Mapping[str, str]) -> int | None:
    setting = environ.get("MJ_WATCH_BELOW_PID")
    if setting and not setting.isdecimal():
        raise Invalid(f"MJ_WATCH_BELOW_PID must be a process id, not {setting!r}")
    return int(setting) if setting else None


def _is_alive(handle: psutil.Process) -> bool:
    return handle.is_running() and handle.status() != psutil.STATUS_ZOMBIE


def _account_home() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_dir
    except KeyError:
        return "/"


def _earliest_start(home: str) -> float:
    """A daemon in a trial home never opens the environment of an agent older than that home."""
    if os.path.realpath(home) == os.path.realpath(_account_home()):
        return 0
    born = getattr(os.stat(home), "st_birthtime", 0)
    if statx := getattr(ctypes.CDLL(None), "statx", None):
        answer = ctypes.create_string_buffer(_STATX.size)
        statx(_AT_FDCWD, os.fsencode(home), 0, _STATX_BTIME, answer)
        fields, seconds = _STATX.unpack(answer.raw)
        born = seconds if fields & _STATX_BTIME else 0
    return born - _YOUNG_SECONDS
