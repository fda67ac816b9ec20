"""Start a session's worker, detached, unless it is running already."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import cast

from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError, encode
from mjolnir.protocol.launch import Launch, require_checkout
from mjolnir.system import worker_directory
from mjolnir.system.worker_directory import MARK_VARIABLE
from mjolnir.worker.checkout.creating.relocation import relocate
from mjolnir.worker.jobs.job import Job
from mjolnir.worker.system import old_archives
from mjolnir.worker.system.processes import mark_of
from mjolnir.worker.system.systemd_scope import move_to_scope

# How long another worker may hold the lock without listening, as it starts or stops.
_TIMEOUT_SECONDS = 60.0
_POLL_SECONDS = 0.02


def run_start(job: Job) -> Json:
    old_archives.prune(os.path.dirname(os.path.abspath(sys.argv[0])))
    require_checkout(cast(Launch, job.request))
    directory = os.path.abspath(job.request["directory"])
    os.makedirs(directory, mode=0o700, exist_ok=True)
    lock = worker_directory.open_lock(directory)
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not worker_directory.try_lock(lock):
        if worker_directory.is_listening(directory):
            return {"pid": worker_directory.read_pid(lock)}
        if time.monotonic() > deadline:
            raise WireError("failed", f"A worker holds {directory}, but does not listen.")
        time.sleep(_POLL_SECONDS)
    if "label" in job.request:
        _write_label(directory, job.request.pop("label"))
    _relocate_copies(directory, job.request)
    return _spawn({**job.request, "directory": directory}, lock)


def _write_label(directory: str, label: Json) -> None:
    """What the daemon knows of the session, for `mj recover` to read if it should forget."""
    path = os.path.join(directory, worker_directory.LABEL)
    with open(f"{path}.new", "wb", opener=worker_directory.open_private) as file:
        file.write(encode(label))
    os.replace(file.name, path)


def _relocate_copies(directory: str, launch: Json) -> None:
    done = Path(directory, worker_directory.RELOCATED)
    if launch.get("copied") and launch["sources"] and not done.exists():
        source, clone = next(iter(launch["sources"].items()))
        relocate(source, clone, launch["copied"])
        done.touch()


def _spawn(launch: Json, lock: int) -> Json:
    """The worker inherits the lock, so no other can slip in while it starts."""
    log_path = os.path.join(launch["directory"], worker_directory.WORKER_LOG)
    with suppress(FileNotFoundError):
        if os.path.getsize(log_path):
            os.replace(log_path, f"{log_path}.1")
    with open(log_path, "ab", opener=worker_directory.open_private) as log:
        worker = subprocess.Popen(
            [sys.executable, "-I", "-S", os.path.abspath(sys.argv[0]), "serve"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            cwd="/",
            env={**os.environ, MARK_VARIABLE: mark_of(launch["directory"])},
            pass_fds=[lock],
            start_new_session=True,
        )
        # It starts nothing before it has its launch.
        move_to_scope(worker.pid, log)
    assert worker.stdin
    assert worker.stdout
    with suppress(BrokenPipeError), worker.stdin:
        worker.stdin.write(encode({"launch": launch, "lock": lock}))
    report: Json = json.loads(worker.stdout.readline() or "{}")
    if "pid" in report:
        return report
    status = worker.wait()
    if "error" in report:
        raise WireError(**report["error"])
    with open(log_path, errors="replace") as written:
        last_line = written.read().strip().rpartition("\n")[2]
    raise WireError(
        "failed", f"The worker exited with status {status} as it started ({log_path}): {last_line}"
    )
