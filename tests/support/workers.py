"""Real workers, started and stopped by their jobs, in front of the scripted agent."""

import os
import signal
import sys
import time
from pathlib import Path

import psutil

from mjolnir.protocol.state import JournalState
from mjolnir.worker.journal.index import JournalIndex
from tests.support.jobs import run_job
from tests.support.without_linux import SWITCH
from tests.support.worker_link import PATIENCE, WorkerLink

SCRIPTED_AGENT = [sys.executable, "-I", "-S", str(Path(__file__).with_name("scripted_agent.py"))]


def seed_from(records=()):
    """What a daemon that has stored these records hands to a new worker."""
    ledger = JournalIndex({"state": JournalState().to_json(), "known": {}, "commands": {}})
    for record in records:
        ledger.apply(record)
    return ledger.to_seed()


def state_of(link):
    """The state after all that the worker has written. The link must have read from the start."""
    link.catch_up()
    return JournalState.from_json(seed_from(link.records)["state"])


def why(turn_ended):
    outcome = turn_ended["outcome"]
    return outcome["kind"], outcome.get("reason")


def is_running(pid):
    """A zombie is not: whether orphans are reaped is up to the machine."""
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


class Worker:
    """One worker directory under `root`, and whichever worker runs in it."""

    def __init__(self, archive, root):
        self._archive = archive
        self._links = []
        self.directory = root / "worker"
        self.cwd = root / "project"
        self.cwd.mkdir(parents=True)
        self.environ = {"PATH": os.defpath, "HOME": str(root / "user"), "LANG": "C.UTF-8"}
        self.environ |= SWITCH
        self.pid = None
        self.launch = {
            "directory": str(self.directory),
            "session_id": "session-1",
            "epoch": 1,
            "harness": "acp",
            "command": SCRIPTED_AGENT,
            "executable": None,
            "harness_options": {},
            "home": None,
            "home_variable": "SCRIPTED_AGENT_HOME",
            "environment": {},
            "cwd": str(self.cwd),
            "extra_roots": [],
            "unconstrained": False,
            "umask": 0o022,
            "seed": seed_from(),
            "commands": [],
        }

    def start(self, quirks=None, **changes):
        """Run the start job. The changes to the launch last for later starts too."""
        self.launch.update(changes)
        if quirks is not None:
            self.launch["environment"]["SCRIPTED_AGENT_QUIRKS"] = quirks
        self.pid = run_job(self._archive, "start", self.launch, env=self.environ).result["pid"]
        return self.pid

    def connect(self):
        self._links.append(WorkerLink(self.directory))
        return self._links[-1]

    def attach(self, after=0):
        link = self.connect()
        link.hello(self.launch["session_id"], self.launch["epoch"], after)
        return link

    def run(self, quirks=None, **changes):
        """Start, and attach just after the seed."""
        self.start(quirks, **changes)
        return self.attach(self.launch["seed"]["state"]["ordinal"])

    def kill(self):
        os.kill(self.pid, signal.SIGKILL)
        wait_until(lambda: not is_running(self.pid))

    def stop(self):
        run_job(self._archive, "stop", {"directory": str(self.directory)}, env=self.environ)

    def clean_up(self):
        for link in self._links:
            link.close()
        self.stop()
