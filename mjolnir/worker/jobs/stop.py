"""End a session's worker and every process that it, or an earlier one, left running."""

from __future__ import annotations

import os
import signal
import time

from mjolnir.worker import files
from mjolnir.worker.job import Job
from mjolnir.worker.processes import Family, mark_of, send_signal
from mjolnir.worker.wire import Json, WireError

# A worker needs up to three seconds for its agent to leave, two for TERM and one for its link.
_PATIENCE_SECONDS = 8.0
_POLL_SECONDS = 0.02


def run(job: Job) -> Json:
    directory = job.request["directory"]
    family = Family(mark_of(directory), with_scripts=True)
    if os.path.exists(os.path.join(directory, files.LOCK)):
        _ask_to_leave(files.open_lock(directory), family)
    if survivors := family.end():
        raise WireError("failed", f"These processes could not be ended: {sorted(survivors)}")
    return {}


def _ask_to_leave(lock: int, family: Family) -> None:
    """Wait for the lock and keep it, so that no new worker starts among the dying."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    asked = None
    while not files.try_lock(lock) and time.monotonic() < deadline:
        pid = files.read_pid(lock)
        if pid is not None and pid != asked and pid in family.living():
            send_signal({pid}, signal.SIGTERM)
            asked = pid
        time.sleep(_POLL_SECONDS)
