"""On the target: write what `read_home` read, and take back a login that its owner has ended.

Request: {root, files, login: where one lies below the root, or null}
Result: {}
"""

import os
from contextlib import suppress
from pathlib import Path

from mjolnir.protocol.frames import Json
from mjolnir.system.paths import Tree
from mjolnir.system.small_files import write_files
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    root, files, login = job.request["root"], job.request["files"], job.request.get("login")
    # An agent with an API key may write a login of its own, which is not ours to remove.
    was_staged = Path(f"{root}.has-login")
    os.makedirs(root, exist_ok=True)
    if login in files:
        was_staged.touch()
    elif login and was_staged.exists():
        with suppress(FileNotFoundError):
            os.unlink(Tree(root).place(login))
        was_staged.unlink()
    write_files(root, files, replace=True)
    return {}
