"""Find an agent's executable, installing its pinned package on first use.

{harness, cache?, environment?} -> {executable}
"""

from __future__ import annotations

import os

from mjolnir.harnesses import HARNESSES
from mjolnir.worker import adapters
from mjolnir.worker.job import Job
from mjolnir.worker.wire import Json, WireError


def run(job: Job) -> Json:
    kind = job.request["harness"]
    if kind not in HARNESSES:
        raise WireError("unknown", f"there is no kind of agent called {kind!r}")
    # A profile may give its agent another HOME, which does not move the target's cache.
    cache = job.request.get("cache") or adapters.default_cache(os.environ)
    environ = {**os.environ, **(job.request.get("environment") or {})}
    return {"executable": adapters.ensure(HARNESSES[kind], cache, environ, job.progress)}
