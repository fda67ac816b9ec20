"""`twistd mjolnir`.

Whatever can refuse to start does so here, before twistd daemonises and the terminal is gone.
"""

# mypy: allow-untyped-calls

import gc
import os
import resource
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from twisted.application.service import IService, MultiService
from twisted.logger import Logger
from twisted.python import usage

from mjolnir.config import ConfigError, load_config
from mjolnir.daemon.lock import DaemonLock
from mjolnir.daemon.logs import LoggingTo
from mjolnir.daemon.service import build
from mjolnir.daemon.timers import keep_timers_steady
from mjolnir.disk_reserve import FOR_STARTING, DiskReserve, is_full
from mjolnir.locations import Locations
from mjolnir.model.errors import Invalid, NoRoom, Refusal
from mjolnir.shell_environment import deactivated, working_directory
from mjolnir.store.schema import check_version
from mjolnir.system.libc import hold_little_memory
from mjolnir.web.ports import remove_stale_socket

# The most that macOS grants. Each session and each client holds a few.
_DESCRIPTORS = 10240

_log = Logger()


class Options(usage.Options):
    synopsis = "[options]"
    longdesc = "Run coding agents as durable sessions."
    optParameters = (
        ("instance", "i", None, "Run a separate daemon, with its own directories and ports."),
    )


def makeService(options: Options) -> IService:
    twistd_options: Any = options.parent or {}
    with explaining_refusals():
        return _assemble(options["instance"], twistd_options.get("logfile"))


@contextmanager
def explaining_refusals() -> Iterator[None]:
    try:
        yield
    except (Refusal, ConfigError) as refusal:
        raise SystemExit(f"mjolnir: {refusal}") from None
    except OSError as error:
        reason = f"cannot use {error.filename}: {error.strerror}" if error.filename else error
        raise SystemExit(f"mjolnir: {reason}") from None


def _assemble(instance: str | None, log_file: str | None) -> IService:
    from twisted.internet import reactor  # noqa: TID251

    keep_timers_steady(reactor)
    hold_little_memory()
    environ = deactivated(os.environ, working_directory())
    # The daemon's own files are private, in the foreground too. Agents get the user's umask.
    umask = os.umask(0o077)
    locations = find_locations(environ, instance)
    os.makedirs(locations.data_dir, exist_ok=True)
    _make_room(locations.data_dir)
    lock = DaemonLock(locations.lock_file)
    config = load_config(locations, environ)
    for warning in config.warnings:
        _log.warn("{warning}", warning=warning)
    check_version(locations.database)
    remove_stale_socket(locations.socket)
    raise_descriptor_limit()

    tree = LoggingTo(reactor, log_file) if log_file and log_file != "-" else MultiService()
    lock.setServiceParent(tree)
    build(reactor, locations, config, environ, umask).setServiceParent(tree)
    # Modules and services last, and each search of them for garbage would stall every request.
    gc.freeze()
    return tree


def _make_room(data_directory: str) -> None:
    DiskReserve(data_directory).draw(FOR_STARTING)
    if is_full(data_directory):
        raise NoRoom(f"the disk is full at {data_directory}; free some space there, and try again")


def find_locations(environ: dict[str, str], instance: str | None) -> Locations:
    try:
        return Locations.find(environ, instance)
    except ValueError as error:
        raise Invalid(str(error)) from None


def raise_descriptor_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _DESCRIPTORS if hard == resource.RLIM_INFINITY else min(hard, _DESCRIPTORS)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
