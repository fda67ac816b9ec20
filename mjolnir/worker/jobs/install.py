"""Find an agent's executable, installing its pinned package on first use.

Request: {harness, cache?, environment?, with_node?: whether to install Node.js too if need be}
Result: {executable, environment?: more variables that it needs}
"""

from __future__ import annotations

import os

from mjolnir.harnesses import HARNESSES, installation
from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError
from mjolnir.worker.jobs.job import Job


def run_install(job: Job) -> Json:
    kind = job.request["harness"]
    if kind not in HARNESSES:
        raise WireError("unknown", f"there is no kind of agent called {kind!r}")
    # A profile may give its agent another HOME, which does not move the target's cache.
    cache = job.request.get("cache") or installation.default_cache(os.environ)
    environ = {**os.environ, **(job.request.get("environment") or {})}
    harness, added = HARNESSES[kind], {}
    if job.request.get("with_node"):
        added = installation.node_environment(harness, cache, environ, job.progress)
    found: Json = {"executable": installation.ensure(harness, cache, environ | added, job.progress)}
    return {**found, "environment": added} if added else found
