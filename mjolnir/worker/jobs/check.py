"""Run a command in a checkout, to learn whether it passes.

Request: {command, cwd, directory: the session's worker's, environment, sources, confinement,
    timeout_secs}
Result: {outcome: passed, failed or timeout, exit_status, output: its end, elapsed_ms}
Nothing that the command starts outlives the job.
"""

from __future__ import annotations

import os
import sys
import threading
import time

from mjolnir.confinement.request import confining, inherited
from mjolnir.protocol import Json
from mjolnir.system.search_paths import redirected
from mjolnir.system.worker_directory import MARK_VARIABLE
from mjolnir.worker.acp.agent_log import Redactor, secrets_in
from mjolnir.worker.entry_points.shell import ShellCommand
from mjolnir.worker.jobs.job import Job
from mjolnir.worker.system.processes import ProcessFamily, mark_of

KEPT_CHARACTERS = 2**14


class _Tail:
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._text = ""

    def add(self, text: str) -> None:
        self._text = (self._text + self._redactor.feed(text))[-KEPT_CHARACTERS:]

    def close(self) -> str:
        return (self._text + self._redactor.flush())[-KEPT_CHARACTERS:]


def run_check(job: Job) -> Json:
    request = job.request
    output = _Tail(Redactor(secrets_in(request["environment"], os.environ)))
    # Under the worker's mark, so that putting the session away ends the command too.
    mark = f"{mark_of(request['directory'])}.check-{os.urandom(8).hex()}"
    confinement = request.get("confinement")
    prefix, added = confining(confinement, sys.argv[0], {})
    sources = request.get("sources", {})
    environment = redirected(inherited(confinement, os.environ), sources, with_tools=True)
    os.environ.clear()
    os.environ.update({**environment, **request["environment"], **added, MARK_VARIABLE: mark})
    began = time.monotonic()
    try:
        command = ShellCommand(request["command"].replace("\r\n", "\n"), request["cwd"], prefix)
        deadline = threading.Timer(request["timeout_secs"], command.cancel)
        deadline.daemon = True
        deadline.start()
        status = command.follow(output.add)
        deadline.cancel()
        return {
            "outcome": "timeout" if command.cancelled else "failed" if status else "passed",
            "exit_status": status if status >= 0 else 128 - status,
            "output": output.close(),
            "elapsed_ms": round((time.monotonic() - began) * 1000),
        }
    finally:
        ProcessFamily(mark).end()
