"""A real daemon in a scratch home, for end-to-end tests."""

import http.client
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil

from mjolnir.locations import Locations
from mjolnir.protocol.frames import WireError
from mjolnir.system.platform import TWISTD_OPTIONS
from tests.support.http_client import TIMEOUT, EventReader, UnixConnection, exchange, tcp_connection
from tests.support.jobs import run_job, shared_archive
from tests.support.processes import kill_under
from tests.support.without_linux import SWITCH

PREFIX = "/api/v1"
SCRIPTS = Path(sys.executable).parent
SCRIPTED_AGENT = Path(__file__).with_name("scripted_agent.py")

_SECTIONS = {
    "[phone]": 'bind = "127.0.0.1:0"\ntailscale_detect = false',
    "[monitor]": 'bind = "127.0.0.1:0"',
    # No test may reach this machine's own engines.
    "[targets.podman]": 'kind = "podman"\nenabled = false',
    "[targets.docker]": 'kind = "docker"\nenabled = false',
    "[profiles.scripted]": (
        'kind = "acp"\n'
        f"command = {json.dumps([sys.executable, str(SCRIPTED_AGENT)])}\n"
        'home_variable = "SCRIPTED_AGENT_HOME"'
    ),
}


def wait_until(condition, what="the condition", timeout=TIMEOUT):
    """Returns the first true value that `condition` gives."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return value


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Daemon:
    """As a context manager, it starts and then closes. Change `env` before `start`.

    `config_text` is followed by those default sections that it does not have: free loopback ports,
    and the profile `scripted`.
    """

    def __init__(self, tmp_path, config_text="", data_dir=None):
        self.root = Path(tmp_path)
        self.home = self.root / "home"
        self.config_dir = self.root / "config"
        self.data_dir = Path(data_dir or self.root / "data")
        self.env = {
            "PATH": f"{SCRIPTS}:/usr/local/bin:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "HOME": str(self.home),
            "GIT_CONFIG_NOSYSTEM": "1",
            "MJ_CONFIG_DIR": str(self.config_dir),
            "MJ_DATA_DIR": str(self.data_dir),
            # It must not ask this machine's own session manager to keep it awake.
            "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={self.root}/no-bus",
            # The monitor must never look at an agent that these tests did not start.
            "MJ_WATCH_BELOW_PID": str(os.getpid()),
            **SWITCH,
        }
        self.locations = Locations.find(self.env)
        self.process = None
        self.pid = None
        self.url = None
        self.monitor_url = None
        self._output = self.root / "twistd.out"
        self.home.mkdir(parents=True, exist_ok=True)
        self.config_dir.mkdir(exist_ok=True)
        (self.home / ".gitconfig").write_text(
            "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
        )
        self.configure(config_text)

    def __enter__(self):
        if self.data_dir == self.root / "data" and not self.data_dir.exists():
            # Each daemon would spend a second on building the same archive.
            self.data_dir.mkdir(0o700)
            (self.data_dir / "programs").mkdir(0o700)
            shutil.copy(shared_archive(), self.data_dir / "programs")
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *exception):
        self.close()

    def configure(self, config_text):
        """Rewrite config.toml, for the next start."""
        rest = [f"{name}\n{keys}" for name, keys in _SECTIONS.items() if name not in config_text]
        Path(self.locations.config_file).write_text("\n\n".join([config_text, *rest]) + "\n")

    def start(self, *arguments, application="mjolnir", umask=0o022):
        with self._output.open("ab") as output:
            self.process = subprocess.Popen(
                [SCRIPTS / "twistd", *TWISTD_OPTIONS, "-n", "--pidfile=", application, *arguments],
                env=self.env,
                cwd=self.home,
                umask=umask,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        return self.wait_ready()

    def wait_ready(self):
        """Also for a daemon that something else started, such as `mj`."""

        def ready():
            exited = self.process is not None and self.process.poll() is not None
            assert not exited, f"the daemon exited:\n{self.log}"
            return self._status()

        status = wait_until(ready, "the daemon to answer")
        self.pid, self.url = status["pid"], status["viewer"].get("url")
        self.monitor_url = status.get("monitor", {}).get("url")
        return self

    def stop(self):
        self._end(signal.SIGTERM)

    def kill(self):
        self._end(signal.SIGKILL)

    def close(self):
        """End the daemon, and every worker and agent under its data directory."""
        self.kill()
        with suppress(OSError):
            (self.data_dir / "reserve").unlink()
        for directory in sorted(self.data_dir.glob("workers/*/")):
            with suppress(WireError):
                run_job(shared_archive(), "stop", {"directory": str(directory)}, env=self.env)
        kill_under(self.data_dir / "programs")

    @property
    def token(self):
        return Path(self.locations.token_file).read_text().strip()

    @property
    def log(self):
        files = [self._output, Path(self.locations.log_file)]
        return "".join(file.read_text(errors="replace") for file in files if file.exists())

    def connect(self, *, local=False, timeout=TIMEOUT):
        if local:
            return UnixConnection(self.locations.socket, timeout)
        return tcp_connection(self.url, timeout)

    def request(self, method, path, body=None, *, headers=None, local=False, timeout=TIMEOUT):
        """Over TCP with the token, or over the socket if `local`. `/api/v1` may be left out.

        A header whose value is None is not sent.
        """
        with closing(self.connect(local=local, timeout=timeout)) as connection:
            return exchange(connection, method, _full(path), body, self._headers(headers, local))

    def call(self, method, path, body=None, **options):
        """The JSON of a request that must succeed, or None if it has no body."""
        response = self.request(method, path, body, **options)
        assert response.status < 300, f"{method} {path}: {response.status} {response.body}"
        return response.json if response.body else None

    def monitor(self, method, path, body=None, *, headers=None, local=False):
        """A request to the monitor's port, or to its socket if `local`. `path` is whole."""
        socket = Locations.find(self.env).monitor_socket
        connection = UnixConnection(socket) if local else tcp_connection(self.monitor_url)
        with closing(connection):
            return exchange(connection, method, path, body, headers)

    def events(self, path="/events", *, headers=None, local=False, timeout=TIMEOUT):
        connection = self.connect(local=local, timeout=timeout)
        return EventReader(connection, _full(path), self._headers(headers, local))

    def mj(self, *arguments, cwd=None, input="", timeout=TIMEOUT):
        return subprocess.run(
            [SCRIPTS / "mj", *map(str, arguments)],
            env=self.env,
            cwd=cwd or self.home,
            input=input,
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    def _headers(self, headers, local):
        credentials = {} if local else {"Authorization": f"Bearer {self.token}"}
        merged = {**credentials, **(headers or {})}
        return {name: value for name, value in merged.items() if value is not None}

    def _status(self, timeout=TIMEOUT):
        with suppress(OSError, http.client.HTTPException):
            response = self.request("GET", "/daemon", local=True, timeout=timeout)
            if response.status == 200:
                return response.json
        return None

    def _end(self, signum):
        if self.process is not None:
            self.process.send_signal(signum)
            self.process.wait(TIMEOUT)
            self.process = None
        # One that `mj` or a daemonised twistd started is not our child.
        if status := self._status(timeout=10):
            with suppress(ProcessLookupError):
                os.kill(status["pid"], signum)
            wait_until(lambda: not is_running(status["pid"]), "the daemon to exit")


def _full(path):
    return path if path.startswith("/api/") else PREFIX + path
