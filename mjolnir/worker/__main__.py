"""The entry point of the worker's archive: run the program or job that the first argument names.

Each imports only what it needs, since on most targets every job starts Python anew.
"""

import gc
import sys
from importlib import import_module
from types import ModuleType

_PROGRAMS = ("serve", "shell", "pi", "bridge", "mcp", "tool")


def main() -> None:
    archive, name = sys.argv[:2]
    if name == "confine":
        import_module("mjolnir.confinement.start").main()
    if name == "serve":
        # asyncio and hashlib do without OpenSSL, which would be a fifth of the worker's memory.
        sys.modules["ssl"] = sys.modules["_hashlib"] = None  # type: ignore[assignment]
    if name in _PROGRAMS:
        import_module("mjolnir.worker.system.old_archives").hold(archive)
        _import_quickly(f"mjolnir.worker.entry_points.{name}").main()
        return
    if name == "job_server":
        name = import_module("mjolnir.worker.entry_points.job_server").next_job()
    import_module("mjolnir.worker.jobs.job").run_job(name)


def _import_quickly(name: str) -> ModuleType:
    """Modules last, so there is no need to search them for garbage."""
    gc.disable()
    module = import_module(name)
    gc.freeze()
    gc.enable()
    return module


if __name__ == "__main__":
    main()
