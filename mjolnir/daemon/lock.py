"""One daemon to a data directory."""

import fcntl
import os
import time

from twisted.application.service import Service

from mjolnir.model.errors import Conflict

# A client that asks whether a daemon runs holds the lock for an instant.
_ATTEMPTS = 10
_RETRY_SECONDS = 0.05


class DaemonLock(Service):
    """Taken on construction, before the reactor runs; raises `Conflict` if a daemon has it.

    The lock follows the descriptor across twistd's forks. Only the end of the process releases it,
    so the next daemon cannot start while this one is still closing its store.
    """

    def __init__(self, path: str) -> None:
        self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_CLOEXEC, 0o600)
        if not self._acquire():
            pid = os.pread(self._descriptor, 32, 0).decode(errors="replace").strip()
            os.close(self._descriptor)
            directory = os.path.dirname(path)
            raise Conflict(f"a daemon is already running in {directory} (pid {pid or 'unknown'})")
        self._record_pid()

    def privilegedStartService(self) -> None:
        # twistd has forked by now, and no other service has started.
        self._record_pid()

    def _acquire(self) -> bool:
        for _ in range(_ATTEMPTS):
            try:
                fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(_RETRY_SECONDS)
            else:
                return True
        return False

    def _record_pid(self) -> None:
        written = os.pwrite(self._descriptor, b"%d\n" % os.getpid(), 0)
        os.ftruncate(self._descriptor, written)
