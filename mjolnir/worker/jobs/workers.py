"""List the workers' directories on a target, changing nothing.

Request: {directory: the one that holds them, seed_of?: a name}
Result: {workers: [{name, running, label: what its daemon said of the session, or null}],
    seed: for `seed_of`, the snapshot at the start of its journal, or null}
"""

from __future__ import annotations

import json
import os
from contextlib import suppress

from mjolnir.protocol import Json
from mjolnir.system import worker_directory
from mjolnir.worker.jobs.job import Job
from mjolnir.worker.journal.journal_file import HEADER, from_line


def run_workers(job: Job) -> Json:
    root, wanted = job.request["directory"], job.request.get("seed_of")
    names = sorted(os.listdir(root)) if os.path.isdir(root) else []
    paths = {name: os.path.join(root, name) for name in names}
    return {
        "workers": [
            {"name": name, "running": worker_directory.is_listening(path), "label": _label(path)}
            for name, path in paths.items()
            if os.path.isdir(path)
        ],
        "seed": _seed(paths[wanted]) if wanted in paths else None,
    }


def _label(directory: str) -> object:
    with (
        suppress(OSError, ValueError),
        open(os.path.join(directory, worker_directory.LABEL), "rb") as file,
    ):
        return json.load(file)
    return None


def _seed(directory: str) -> object:
    with suppress(OSError), open(os.path.join(directory, worker_directory.JOURNAL), "rb") as file:
        if file.readline() == HEADER:
            return from_line(file.readline())
    return None
