"""The entry point of the worker's archive: run the job that the first argument names."""

import importlib
import os
import sys

from mjolnir.protocol.frames import HIDDEN_JOB
from mjolnir.worker.jobs import module_of
from mjolnir.worker.jobs.job import Job, stop_when_abandoned
from mjolnir.worker.system import old_archives


def main() -> None:
    archive, name = sys.argv[:2]
    if name == "confine":
        importlib.import_module("mjolnir.confinement.start").main()
    if name == HIDDEN_JOB:
        importlib.import_module("mjolnir.confinement.start").hide_job()
    old_archives.hold(archive)
    if name == "start":
        old_archives.prune(os.path.dirname(os.path.abspath(archive)))
    if name == "serve":
        # asyncio and hashlib do without OpenSSL, which would be a fifth of the worker's memory.
        sys.modules["ssl"] = sys.modules["_hashlib"] = None  # type: ignore[assignment]
    if name in ("serve", "shell", "pi", "bridge", "mcp", "tool"):
        # These are not jobs: they own their streams.
        importlib.import_module(f"mjolnir.worker.entry_points.{name}").main()
        return
    job = Job(sys.stdin.buffer, sys.stdout.buffer)
    stop_when_abandoned(sys.stdin.fileno())
    if "umask" in job.request:
        os.umask(job.request["umask"])
    # Taken out, since a job may note its request, or compare it with an earlier one.
    if login := job.request.pop("git_login", None):
        importlib.import_module("mjolnir.worker.checkout.login").use_login(login)
    module = importlib.import_module(f"mjolnir.worker.jobs.{module_of(name)}")
    job.serve(getattr(module, f"run_{name}"))


if __name__ == "__main__":
    main()
