"""End a session's worker and every process that it, or an earlier one, left running."""

from __future__ import annotations

import os
import signal
import time

from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError
from mjolnir.system import worker_directory
from mjolnir.worker.jobs.job import Job
from mjolnir.worker.system.processes import ProcessFamily, mark_of, send_signal

# A worker needs up to three seconds for its agent to leave, two for TERM and one for its link.
_TIMEOUT_SECONDS = 8.0
_POLL_SECONDS = 0.02


def run_stop(job: Job) -> Json:
    directory = job.request["directory"]
    family = ProcessFamily(mark_of(directory), with_scripts=True)
    if os.path.exists(os.path.join(directory, worker_directory.LOCK)):
        _ask_to_leave(worker_directory.open_lock(directory), family)
    if survivors := family.end():
        raise WireError("failed", f"These processes could not be ended: {sorted(survivors)}")
    return {}


def _ask_to_leave(lock: int, family: ProcessFamily) -> None:
    """Wait for the lock and keep it, so that no new worker starts among the dying."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    asked = None
    while not worker_directory.try_lock(lock) and time.monotonic() < deadline:
        pid = worker_directory.read_pid(lock)
        if pid is not None and pid != asked and pid in family.living():
            send_signal({pid}, signal.SIGTERM)
            asked = pid
        time.sleep(_POLL_SECONDS)
