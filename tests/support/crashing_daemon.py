"""A daemon that is killed, or whose workers are, at chosen steps. It comes back by itself."""

import http.client
import json
import os
import signal
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.daemon import Daemon, is_running, wait_until
from tests.support.http_client import Response

# The fuller sweeps, which take some minutes.
THOROUGH = bool(os.environ.get("MJ_TEST_THOROUGH"))
# The status of a request whose daemon died before it answered.
LOST = 599

_APPLICATION = Path(__file__).with_name("crashing_application.py")


class CrashingDaemon(Daemon):
    """A point is `before` or `after`, then `undoing` or nothing, then `KIND/STEP`."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._faults = self.root / "faults"
        self._faults.mkdir()
        self.env["MJ_TEST_FAULTS"] = str(self._faults)
        self._plan()

    def start(self):
        return super().start(application=f"--python={_APPLICATION}")

    def close(self):
        if self.process is not None and self.process.poll() is None:
            self.process.send_signal(signal.SIGSTOP)
            self._kill_forks()
        super().close()

    def crash(self):
        """Kill it now, whatever it is doing."""
        wait_until(self._kill_forks, "a daemon to kill")

    @property
    def chains(self):
        """For each kind of operation, its stages: {step: whether it has an undo}."""
        return json.loads((self._faults / "chains.json").read_text())

    @property
    def struck(self):
        return (self._faults / "struck").read_text().splitlines()

    @contextmanager
    def striking(self, victim, points, failing=None):
        """Kill the victim once at each point, all of which must be reached.

        The step `failing`, a `KIND/STEP`, does its work and then fails.
        """
        self._plan(victim, points, failing)
        try:
            yield
            assert sorted(self.struck) == sorted(points), self.struck
        finally:
            self._plan()

    def request(self, method, path, body=None, **options):
        """Reads and waits are repeated until a daemon answers. Anything else is sent once."""

        def attempt():
            with suppress(OSError), closing(self.connect(local=True)) as probe:
                probe.connect()
                with suppress(OSError, http.client.HTTPException):
                    return Daemon.request(self, method, path, body, **{**options, "local": True})
                if method != "GET" and not path.endswith("/wait"):
                    return Response(LOST, None, b"{}")
            assert self.process.poll() is None, f"the daemon exited:\n{self.log}"
            return None

        if path == "/daemon":
            return super().request(method, path, body, **options)
        # One wait may outlast a daemon for every step of an operation.
        return wait_until(attempt, f"an answer to {method} {path}", timeout=300)

    def events(self, path="/events", **options):
        """Over the socket, since each new daemon has another port."""
        self.request("GET", "/workspaces")
        return super().events(path, **{**options, "local": True})

    def _kill_forks(self):
        forks = [
            each for each in psutil.Process(self.process.pid).children() if is_running(each.pid)
        ]
        for fork in forks:
            with suppress(psutil.NoSuchProcess):
                fork.kill()
        wait_until(lambda: not any(is_running(fork.pid) for fork in forks), "the daemon to die")
        return forks

    def _plan(self, victim=None, points=(), failing=None):
        draft = self._faults / "plan.new"
        draft.write_text(json.dumps({"victim": victim, "points": points, "failing": failing}))
        (self._faults / "struck").write_text("")
        draft.replace(self._faults / "plan.json")
