"""The target's end of a job: one request in, progress and data out, then one result."""

from __future__ import annotations

import gc
import json
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import BinaryIO, NoReturn

from mjolnir.protocol import Json
from mjolnir.protocol.frames import GREETING, HIDDEN_JOB, WireError, code_of, encode
from mjolnir.system.platform import wait_for_hangup
from mjolnir.worker.jobs import module_of
from mjolnir.worker.system import old_archives

_CHUNK_BYTES = 2**18


class Job:
    def __init__(self, stdin: BinaryIO, stdout: BinaryIO) -> None:
        self._stdin = stdin
        self._stdout = stdout
        self.request: Json = json.loads(stdin.readline())

    def progress(self, text: str) -> None:
        """Tell whoever is waiting what is taking the time."""
        self._send(encode({"progress": text}))

    def write(self, data: bytes) -> int:
        """Send part of the job's output. With this, a job can stand in for a file."""
        view = memoryview(data)
        for start in range(0, len(view), _CHUNK_BYTES):
            chunk = view[start : start + _CHUNK_BYTES]
            self._send(encode({"data": len(chunk)}) + chunk)
        return len(view)

    def flush(self) -> None:
        self._stdout.flush()

    def read(self) -> Iterator[bytes]:
        """The job's input, in pieces. It raises rather than end early."""
        while header := self._stdin.readline():
            size = json.loads(header)["data"]
            if size == 0:
                return
            chunk = self._stdin.read(size)
            if len(chunk) < size:
                break
            yield chunk
        raise WireError("failed", "the transfer ended before all of it had arrived")

    def serve(self, run: Callable[[Job], Json]) -> None:
        self._send(GREETING + b"\n")
        try:
            ending = {"result": run(self)}
        except (WireError, OSError) as error:
            ending = {"error": WireError(code_of(error), str(error)).to_json()}
        self._send(encode(ending))

    def _send(self, data: bytes) -> None:
        self._stdout.write(data)
        self._stdout.flush()


def run_job(name: str) -> NoReturn:
    # A job lists many files and makes few cycles.
    gc.set_threshold(100_000)
    if name == HIDDEN_JOB:
        name = import_module("mjolnir.confinement.start").hide_job()
    # Only now: through a descriptor from before the hiding, the archive could be written to.
    old_archives.hold(sys.argv[0])
    job = Job(sys.stdin.buffer, sys.stdout.buffer)
    _stop_when_abandoned(sys.stdin.fileno())
    if "umask" in job.request:
        os.umask(job.request["umask"])
    # Taken out, since a job may note its request, or compare it with an earlier one.
    if login := job.request.pop("git_login", None):
        import_module("mjolnir.worker.checkout.login").use_login(login)
    job.serve(getattr(import_module(f"mjolnir.worker.jobs.{module_of(name)}"), f"run_{name}"))
    # The daemon waits for the exit, and Python takes longer to tidy up than most jobs to run.
    os._exit(0)


def _stop_when_abandoned(stdin: int) -> None:
    """End this job and its children once the daemon hangs up.

    Over SSH or in a container, nothing else tells a process that its caller has gone.
    """
    if os.getpgrp() != os.getpid():
        os.setpgid(0, 0)

    def leave(signum: int, frame: object) -> None:
        # Unwinding, unlike dying, lets a job remove its temporary files.
        raise SystemExit(128 + signum)

    def watch() -> None:
        wait_for_hangup(stdin)
        os.killpg(0, signal.SIGTERM)

    signal.signal(signal.SIGTERM, leave)
    threading.Thread(target=watch, daemon=True).start()
