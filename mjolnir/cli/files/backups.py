"""Checking a backup, and unpacking it."""

import fcntl
import json
import os
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path

from cattrs import BaseValidationError

from mjolnir.cli.display.output import Failure, size
from mjolnir.locations import Locations
from mjolnir.model import codec
from mjolnir.model.backup import FORMAT, MANIFEST, PARTS, STORE, VERSION, WIKI, BackupManifest
from mjolnir.system.directories import sync

_LONGEST_MANIFEST = 16 * 2**20
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)
_STRANGENESS = (LookupError, ValueError, TypeError, BaseValidationError)


def read_manifest(path: str) -> BackupManifest:
    """Once every member has passed its checksum."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open(MANIFEST) as member:
            said = json.loads(member.read(_LONGEST_MANIFEST))
            if said["format"] == FORMAT and said["version"] > VERSION:
                raise Failure(f"{path} was written by a newer Mjolnir; upgrade to restore it")
            if said["format"] != FORMAT or STORE not in archive.namelist():
                raise LookupError
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"{damaged} fails its checksum")
            return codec.from_json(said, BackupManifest)
    except _DAMAGE as error:
        raise Failure(f"{path} is damaged, or is not a backup: {error}") from None
    except _STRANGENESS:
        raise Failure(f"{path} is not a backup that `mj backup` wrote") from None


def restore_into(locations: Locations, path: str) -> None:
    """Nothing that is there is ever replaced."""
    data = Path(locations.data_dir)
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    umask = os.umask(0o077)
    try:
        with open(locations.lock_file, "ab") as lock:
            _require_vacant(data, lock.fileno())
            with tempfile.TemporaryDirectory(dir=data, prefix=".restore-") as staging:
                _unpack(path, Path(staging))
                for part in PARTS:
                    if Path(staging, part).exists():
                        Path(staging, part).rename(data / part)
                        sync(str(data))
    finally:
        os.umask(umask)


def _require_vacant(data: Path, lock: int) -> None:
    """Holding the daemon's lock keeps one from starting meanwhile."""
    way_out = "or restore beside it with `mj -i NAME restore`"
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise Failure(f"a daemon runs in {data}; stop it and move that aside, {way_out}") from None
    # SQLite would apply another database's log to ours.
    names = (*PARTS, f"{STORE}-wal", f"{WIKI}-wal")
    if found := [name for name in names if (data / name).exists()]:
        raise Failure(f"{data} already holds {', '.join(found)}; move it aside, {way_out}")


def _unpack(path: str, staging: Path) -> None:
    """`zipfile` makes no links, and keeps every name below `staging`."""
    with zipfile.ZipFile(path) as archive:
        needed = sum(member.file_size for member in archive.infolist())
        if needed > shutil.disk_usage(staging).free:
            raise Failure(f"{staging.parent} has no room for the backup's {size(needed)}")
        archive.extractall(staging)
    for each in staging.rglob("*"):
        sync(str(each))
