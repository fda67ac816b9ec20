"""Make a session's checkout. `root` appears whole or not at all.

Request (`layout.Selection`; an absent field is null, false or empty):
    root              a new directory, for the checkout alone
    repositories      [{id, source: absolute path or URL, destination, primary}]
    subdirectory      where in the primary repository the agent runs
    at, branch, base, no_later_history     the primary repository's starting point
    start_at_base     true for a project directory, false for a bundle: without `at`, the
                      checkout starts at `base`, which is resolved in the source
    dirty             bring the uncommitted changes of local sources
    copy              ignored files, directories or globs to copy from a local primary source
    in_place          a directory to use as it is; only `base` and `branch` then matter
Result: {checkout: `layout.Checkout`, notices: [sentence]}. One notice says when a source has
uncommitted changes that were left behind.

A repeat gives the same result. It is `refused` if the selection or the checkout has changed.
"""

from typing import cast

from mjolnir.protocol.frames import Json
from mjolnir.worker.checkout.creating.prepare import prepare
from mjolnir.worker.checkout.layout import RepositorySelection
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    return dict(prepare(cast(RepositorySelection, job.request), job.progress))
