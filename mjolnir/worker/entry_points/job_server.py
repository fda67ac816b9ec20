"""The job server, which imports the jobs' code once and forks for each job on the daemon's machine.

Its standard input is a socket. Each message there is a job's name, with that job's three pipes.
It reads no request, so it holds no secret for a later job to inherit.
"""

from __future__ import annotations

import gc
import importlib
import os
import pkgutil
import signal
import socket
import sys
from contextlib import suppress
from typing import NoReturn

from mjolnir.protocol.frames import JOB_NAME_BYTES
from mjolnir.worker import checkout, jobs
from mjolnir.worker.system.processes import describe_exit

# These two bring asyncio, which no other job needs.
_NOT_PRELOADED = ("check", "probe")


def next_job() -> str:
    """Returns only in a job's own process, whose standard streams are then the job's."""
    # Ctrl-C is for the daemon, which this outlives only until its socket closes.
    os.setpgid(0, 0)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    _preload()
    daemon = socket.socket(fileno=sys.stdin.fileno())
    while True:
        name, pipes, _, _ = socket.recv_fds(daemon, JOB_NAME_BYTES, 3)
        if not name:
            sys.exit()
        if _fork(pipes[2]) == 0:
            daemon.detach()
            _start_job(pipes)
            return name.decode().strip()
        for pipe in pipes:
            os.close(pipe)


def _preload() -> None:
    for package in (checkout, jobs):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if module.name.rpartition(".")[2] not in _NOT_PRELOADED:
                importlib.import_module(module.name)
    for name in ("start", "hiding", "namespaces"):
        # Some builds of Python have no ctypes.
        with suppress(ImportError):
            importlib.import_module(f"mjolnir.confinement.{name}")
    # Or each job's first collection would copy every page.
    gc.freeze()


def _start_job(pipes: list[int]) -> None:
    """It forks once more, so that a process is left to say how the job ended."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for stream, pipe in enumerate(pipes):
        os.dup2(pipe, stream)
        os.close(pipe)
    if (job := _fork(sys.stderr.fileno())) != 0:
        _await_job(job)


def _await_job(pid: int | None) -> NoReturn:
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) if pid else 0
    if status:
        _complain(sys.stderr.fileno(), f"it {describe_exit(status)}")
    os._exit(0)


def _fork(stderr: int) -> int | None:
    try:
        return os.fork()
    except OSError as error:
        _complain(stderr, f"it could not be started: {error}")
        return None


def _complain(stderr: int, sentence: str) -> None:
    with suppress(BrokenPipeError):
        os.write(stderr, sentence.encode())
