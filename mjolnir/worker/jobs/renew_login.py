"""On the daemon's host: have an agent's own program renew its login, if that is due.

Request: {harness, home, environment, cache}
Result: {}, whether or not the provider agreed. The login itself shows that.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from mjolnir.harnesses import HARNESSES, installation
from mjolnir.harnesses.base import Renewal
from mjolnir.harnesses.stored_login import read_login
from mjolnir.protocol import Json
from mjolnir.worker.jobs.job import Job

_ANSWER_SECONDS = 45
_EXIT_SECONDS = 35
_LOOK_SECONDS = 0.25


def run_renew_login(job: Job) -> Json:
    harness, home, cache = (
        HARNESSES[job.request["harness"]],
        job.request["home"],
        job.request["cache"],
    )
    environ = {**os.environ, **job.request["environment"]}
    renewal, file = harness.renewal, harness.login_file(home, environ)
    assert renewal
    assert file

    def is_due() -> bool:
        try:
            login = read_login(file, harness.keychain_command(home, environ))
        except (OSError, ValueError):
            return False
        expiry = harness.login_expiry(login or {})
        return expiry is not None and expiry - renewal.lead_seconds <= time.time()

    program = installation.ensure(harness, cache, environ, job.progress)
    # A refresh token works once, and other profiles and other daemons may share this home.
    name = hashlib.sha256(os.fsencode(os.path.realpath(home))).hexdigest()[:16]
    os.makedirs(cache, exist_ok=True)
    with open(os.path.join(cache, f"login-{name}.lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if is_due():
            _renew(program, renewal, environ | harness.home_environment(home, environ), is_due)
    return {}


def _renew(
    program: str, renewal: Renewal, environ: Mapping[str, str], is_due: Callable[[], bool]
) -> None:
    with tempfile.TemporaryDirectory(prefix="mj-login-") as directory:
        output = Path(directory, "output")

        def has_tried() -> bool:
            return renewal.answer in output.read_bytes() if renewal.answer else not is_due()

        with output.open("wb") as sink:
            # If it ended with this job, it might have spent the old token and not saved the new.
            agent = subprocess.Popen(
                [program, *renewal.arguments],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=sink,
                stderr=subprocess.DEVNULL,
                cwd=directory,
                env=environ,
                start_new_session=True,
            )
        assert agent.stdin
        with agent.stdin, suppress(BrokenPipeError):
            agent.stdin.write("".join(f"{json.dumps(m)}\n" for m in renewal.messages).encode())
            deadline = time.monotonic() + _ANSWER_SECONDS
            while agent.poll() is None and not has_tried() and time.monotonic() < deadline:
                time.sleep(_LOOK_SECONDS)
        try:
            agent.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            with suppress(PermissionError):  # How macOS says that it has just ended.
                os.killpg(agent.pid, signal.SIGKILL)
            agent.wait()
