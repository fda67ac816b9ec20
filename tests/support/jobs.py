"""Running the worker's jobs as the daemon does, from the real archive."""

import atexit
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from mjolnir.protocol.frames import GREETING, WireError, encode
from mjolnir.targets.worker_archive import build_archive
from mjolnir.targets.worker_code import RECEIVE

# Set it to the oldest Python that a target may have.
WORKER_PYTHON = os.environ.get("MJ_TEST_WORKER_PYTHON", sys.executable)


@cache
def shared_archive():
    """The worker's archive, built once for this process."""
    directory = tempfile.mkdtemp(prefix="mj-archive-")
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return build_archive(Path(directory))


@cache
def archive_for_workers():
    """As a target with `WORKER_PYTHON` keeps it."""
    if sys.executable == WORKER_PYTHON:
        return shared_archive()
    archive = shared_archive().with_name("received") / shared_archive().name
    content = shared_archive().read_bytes()
    argv = [WORKER_PYTHON, "-c", RECEIVE, archive, str(len(content))]
    subprocess.run(argv, input=content, check=True)
    return archive


@dataclass
class JobRun:
    result: dict = field(default_factory=dict)
    data: bytes = b""
    progress: list = field(default_factory=list)


def run_job(archive, name, request, data=None, env=None):
    """Run a job to its end. Its error, if it reports one, is raised as a WireError."""
    archive = archive_for_workers() if archive == shared_archive() else archive
    argv = [WORKER_PYTHON, "-I", "-S", str(archive), name]
    frames = encode(request)
    if data is not None:
        frames += (encode({"data": len(data)}) + data if data else b"") + encode({"data": 0})
    pipe = subprocess.PIPE
    with subprocess.Popen(argv, stdin=pipe, stdout=pipe, env=env, bufsize=0) as process:
        threading.Thread(target=_feed, args=(process.stdin, frames), daemon=True).start()
        with open(process.stdout.fileno(), "rb", closefd=False) as output:
            run, ending = _read(output)
        process.wait()
    if "error" in ending:
        raise WireError(**ending["error"])
    run.result = ending["result"]
    return run


def _feed(stdin, frames):
    view = memoryview(frames)
    with suppress(BrokenPipeError, ValueError):
        while view:
            view = view[stdin.write(view) :]


def _read(output):
    assert output.readline().strip() == GREETING
    run, pieces = JobRun(), []
    for line in output:
        frame = json.loads(line)
        if "progress" in frame:
            run.progress.append(frame["progress"])
        elif "data" in frame:
            pieces.append(output.read(frame["data"]))
        else:
            run.data = b"".join(pieces)
            return run, frame
    raise AssertionError("the job ended without a result")
