"""Starting and stopping the daemon of one instance."""

import fcntl
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

from mjolnir.client.api import Client
from mjolnir.client.errors import ClientError, Disconnected, Incompatible, Refused
from mjolnir.client.services import service_for
from mjolnir.client.shapes import DaemonStatus
from mjolnir.locations import Locations
from mjolnir.shell_environment import deactivated, working_directory
from mjolnir.system.platform import TWISTD_OPTIONS

_DEADLINE_SECONDS = 90
_ANSWER_SECONDS = 10
_POLL_SECONDS = 0.02
_LOG_TAIL_BYTES = 4096

# Without its own mark, a daemon started from inside a session would be ended with that session.
_OWN_MARK = {"MJ_WORKER_MARK": "daemon"}
DIRECTORY_VARIABLES = (
    "MJ_CONFIG_DIR",
    "MJ_DATA_DIR",
    "MJ_CACHE_DIR",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_CACHE_HOME",
)


def daemon_environment(environ: Mapping[str, str]) -> dict[str, str]:
    """The daemon runs in `/`, so the directories that it is given must be absolute."""
    return {
        name: os.path.abspath(value) if value and name in DIRECTORY_VARIABLES else value
        for name, value in deactivated(environ, working_directory()).items()
        if not name.startswith("MJ_SESSION_")
    } | _OWN_MARK


def twistd_command(locations: Locations, *options: str) -> list[str]:
    return [
        # -P, like running it in `/`, keeps the user's own modules off the path.
        *(sys.executable, "-P", "-c", "from twisted.scripts.twistd import run; run()"),
        *TWISTD_OPTIONS,
        *(*options, "--pidfile=", f"--logfile={locations.log_file}", "mjolnir"),
        *([f"--instance={locations.instance}"] if locations.instance else []),
    ]


def local_daemon(instance: str | None = None) -> str:
    """The socket of the daemon that `mj` would use. This blocks while it starts one, if need be."""
    locations = Locations.find(os.environ, instance)
    Launcher(locations, os.environ).start()
    return locations.socket


class Launcher:
    def __init__(self, locations: Locations, environ: Mapping[str, str]) -> None:
        if locations.session_credential(environ):
            raise ClientError("inside a session, the daemon cannot be started, stopped or examined")
        self._locations = locations
        self._environ = environ
        self._client = Client(locations.socket)

    def status(self) -> DaemonStatus:
        return self._client.get("/daemon", DaemonStatus, _ANSWER_SECONDS)

    def start(self) -> bool:
        """Returns once a daemon answers, with whether this call is the one that started it."""
        with self._one_at_a_time():
            self._until(self._answers_or_is_gone, "holds the lock but does not answer")
            if self._answers():
                return False
            log_size = self._log_size()
            self._launch()
            self._until(self._answers_or_is_gone, "started but does not answer")
            if not self._answers():
                raise ClientError(f"the daemon stopped as it started:\n{self._log_from(log_size)}")
            return True

    def stop(self) -> bool:
        """Returns once no daemon runs, with whether one did."""
        if not os.path.exists(self._locations.lock_file):
            return False
        with self._one_at_a_time():
            if (holder := self._lock_holder()) is None:
                return False
            try:
                self._client.request("POST", "/daemon/stop", timeout=_ANSWER_SECONDS)
            except (Disconnected, Incompatible, Refused):
                self._terminate()
            # A supervisor may have the next daemon up before we look again.
            self._until(lambda: self._lock_holder() != holder, "was asked to stop but still runs")
            return True

    def _terminate(self) -> None:
        """For a daemon that cannot be asked. While the lock is held, the id in it is live."""
        holder = self._lock_holder()
        if holder and holder.isdecimal() and int(holder) > 0:
            with suppress(ProcessLookupError):
                os.kill(int(holder), signal.SIGTERM)

    def _launch(self) -> None:
        """Through its service if it has one, or that would no longer be looking after it."""
        service = service_for(self._locations, self._environ)
        if not service.file.exists():
            self._run_twistd()
            return
        pid = service.start()
        self._until(lambda: self._answers() or not _exists(pid), "started but does not answer")
        if not self._answers():
            raise ClientError(f"the daemon stopped as it started; see {service.complaints}")

    def _run_twistd(self) -> None:
        try:
            result = subprocess.run(
                twistd_command(self._locations),
                cwd="/",
                env=daemon_environment(self._environ),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                start_new_session=True,
                timeout=_DEADLINE_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise ClientError(f"twistd did not return in {_DEADLINE_SECONDS} seconds") from None
        # A daemon started by hand at the same moment is as good as ours.
        if result.returncode != 0 and self._lock_holder() is None:
            reason = (result.stderr.strip() or result.stdout.strip()).decode(errors="replace")
            raise ClientError(f"the daemon could not start: {reason}")

    @contextmanager
    def _one_at_a_time(self) -> Iterator[None]:
        """Also keeps our look at the daemon's lock from turning away another's daemon."""
        os.makedirs(self._locations.data_dir, mode=0o700, exist_ok=True)
        with open(os.path.join(self._locations.data_dir, "launcher.lock"), "ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _lock_holder(self) -> str | None:
        """The process id in the daemon's lock file, or None if nothing holds the lock."""
        with suppress(FileNotFoundError), open(self._locations.lock_file, "rb") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return lock.read().decode(errors="replace").strip()
        return None

    def _answers(self) -> bool:
        try:
            self.status()
        except (Disconnected, Refused):
            return False
        return True

    def _answers_or_is_gone(self) -> bool:
        return self._answers() or self._lock_holder() is None

    def _until(self, condition: Callable[[], bool], complaint: str) -> None:
        deadline = time.monotonic() + _DEADLINE_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                raise ClientError(
                    f"the daemon (pid {self._lock_holder()}) {complaint}; "
                    f"its log is {self._locations.log_file}"
                )
            time.sleep(_POLL_SECONDS)

    def _log_size(self) -> int:
        with suppress(FileNotFoundError):
            return os.path.getsize(self._locations.log_file)
        return 0

    def _log_from(self, offset: int) -> str:
        with open(self._locations.log_file, "rb") as log:
            log.seek(max(offset, self._log_size() - _LOG_TAIL_BYTES))
            return log.read().decode(errors="replace").strip()


def _exists(pid: int | None) -> bool:
    with suppress(ProcessLookupError):
        if pid:
            os.kill(pid, 0)
            return True
    return False
