"""The entry point of the worker's archive: run the job that the first argument names."""

import importlib
import os
import sys

from mjolnir.worker import programs
from mjolnir.worker.job import Job, stop_when_abandoned


def main() -> None:
    archive, name = sys.argv[:2]
    if name == "confine":
        importlib.import_module("mjolnir.worker.confinement.start").main()
    programs.hold(archive)
    if name == "start":
        programs.prune(os.path.dirname(os.path.abspath(archive)))
    if name in ("serve", "shell", "bridge", "mcp", "tool"):
        # These are not jobs: they own their streams.
        importlib.import_module(f"mjolnir.worker.{name}").main()
        return
    job = Job(sys.stdin.buffer, sys.stdout.buffer)
    stop_when_abandoned(sys.stdin.fileno())
    if "umask" in job.request:
        os.umask(job.request["umask"])
    # Taken out, since a job may note its request, or compare it with an earlier one.
    if login := job.request.pop("git_login", None):
        importlib.import_module("mjolnir.worker.checkout.login").lend(login)
    job.serve(importlib.import_module(f"mjolnir.worker.jobs.{name}").run)


if __name__ == "__main__":
    main()
