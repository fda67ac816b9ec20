"""The clone cache: a mirror of each remote repository, so that a clone fetches only what is new."""

from __future__ import annotations

import fcntl
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager

from mjolnir.worker.checkout.git import Git, without_credentials


@contextmanager
def mirror_options(directory: str | None, url: str) -> Iterator[list[str]]:
    """Options for a `git clone --dissociate` inside the block. Without a mirror there are none."""
    if directory is None:
        yield []
        return
    path = os.path.join(directory, hashlib.sha256(without_credentials(url).encode()).hexdigest())
    os.makedirs(directory, mode=0o700, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        mirror = Git.create(path, "sha1", bare=True)
        fetch = (
            "-c",
            "gc.autoDetach=false",
            "fetch",
            "--quiet",
            "--prune",
            "--no-write-fetch-head",
        )
        # The clone itself will say what is wrong with the source.
        failed = mirror.attempt(*fetch, "--", url, "+refs/heads/*:refs/heads/*").returncode
        yield [] if failed else ["--reference-if-able", path]
