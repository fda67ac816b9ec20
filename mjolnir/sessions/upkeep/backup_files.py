"""Gathering a backup's files while sessions go on changing them. All of this blocks."""

import os
import shutil
import zipfile
from pathlib import Path
from typing import IO

from mjolnir.model.session import SessionRecord

_COMPRESSED = (".zip", ".pack")


def pin_session(data: Path, staging: Path, record: SessionRecord) -> bool:
    """Take its files, so that they outlast a sweep. Says whether its checkpoint was there."""
    directory = Path("sessions", record.id)
    saved = record.checkpoint.file if record.checkpoint else None
    for path in (data / directory).glob("*"):
        if path.is_file() and (path.name == saved or path.suffix != ".zip"):
            _pin(path, staging / directory / path.name)
    return saved is None or (staging / directory / saved).exists()


def pin_projects(data: Path, staging: Path) -> None:
    """History is only added to, so all that a stored checkpoint stands on is there."""
    _pin(data / "projects", staging / "projects")


def _pin(source: Path, link: Path) -> None:
    """In order of name: a note in `complete` is then never taken without its pack in `objects`."""
    link.parent.mkdir(parents=True, exist_ok=True)
    try:
        if source.match("history/*scratch*"):
            return
        if not source.is_dir():
            # The rest is small, and a project's memory may be edited in place.
            (os.link if source.suffix in _COMPRESSED else shutil.copyfile)(source, link)
            return
        names = sorted(os.listdir(source))
    except FileNotFoundError:
        return
    link.mkdir()
    for name in names:
        _pin(source / name, link / name)


def write_zip(staging: Path, file: IO[bytes]) -> None:
    with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
        for path in sorted(staging.rglob("*")):
            method = zipfile.ZIP_STORED if path.suffix in _COMPRESSED else zipfile.ZIP_DEFLATED
            archive.write(path, path.relative_to(staging), method, compresslevel=1)
