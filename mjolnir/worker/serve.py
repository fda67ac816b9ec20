"""The worker's process. The `start` job sends it a launch, and reads back one line."""

from __future__ import annotations

import json
import os
import sys
from contextlib import suppress

from mjolnir.worker import files, libc
from mjolnir.worker.wire import Json, WireError, code_of, encode


def main() -> None:
    # asyncio and hashlib do without OpenSSL, which would be a fifth of the worker's memory.
    sys.modules["ssl"] = sys.modules["_hashlib"] = None  # type: ignore[assignment]
    import asyncio

    from mjolnir.worker.worker import run

    os.umask(0o077)
    libc.return_large_blocks()
    handover = json.loads(sys.stdin.buffer.read())
    try:
        files.write_pid(handover["lock"])
        asyncio.run(run(handover["launch"], sys.argv[0], lambda: _report({"pid": os.getpid()})))
    except (WireError, OSError) as error:
        refusal = WireError(code_of(error), f"The worker could not start. {error}")
        _report({"error": refusal.to_json()})
        raise


def _report(frame: Json) -> None:
    """Answer the job, if it is still there, and let go of its pipes."""
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), encode(frame))
    with open(os.devnull, "r+b") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdin.fileno())
        os.dup2(nowhere.fileno(), sys.stdout.fileno())
