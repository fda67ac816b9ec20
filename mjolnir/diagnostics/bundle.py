"""The diagnostics bundle: a gzipped tar that holds no secret, prompt or transcript."""

import io
import json
import os
import platform
import tarfile
import time
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from importlib import metadata
from typing import Any

from mjolnir import __version__
from mjolnir.diagnostics.redaction import redacted, scrubbed, secrets_in, without_home
from mjolnir.locations import Locations

FORMAT = 1

_LOG_BYTES = 256 * 1024
_LIBRARIES = ("Twisted", "klein", "attrs", "cattrs", "orjson", "psutil", "watchdog", "genai-prices")


def build_bundle(locations: Locations, environ: Mapping[str, str]) -> bytes:
    """It reads only Mjolnir's own files, and works whatever state they are in. Blocks."""
    config, config_problem = _toml(locations.config_file)
    stored_secrets, secrets_problem = _toml(locations.secrets_file)
    secrets = [
        _text(locations.token_file),
        *secrets_in(stored_secrets, is_private=True),
        *secrets_in(config),
        *secrets_in(environ),
    ]
    problems = [each for each in (config_problem, secrets_problem) if each]
    # With no list of the secrets, there is no knowing that the log is free of them.
    log = "Left out: see the problems in about.json.\n" if problems else _log(locations)
    members = {
        "about.json": _json({**_about(locations), "problems": problems}),
        "config.json": _json(redacted(config)),
        "stores.json": _json(_stores(locations.data_dir)),
        "permissions.json": _text(os.path.join(locations.data_dir, "permissions.json")) or "{}\n",
        "installed.json": _json(_installed(os.path.join(locations.data_dir, "installed.json"))),
        "daemon.log": scrubbed(log, secrets),
    }
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in members.items():
            data = without_home(text, locations.home).encode()
            entry = tarfile.TarInfo(name)
            entry.size, entry.mtime, entry.mode = len(data), int(time.time()), 0o600
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def _about(locations: Locations) -> dict[str, object]:
    libraries = {}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            libraries[name] = metadata.version(name)
    return {
        "format": FORMAT,
        "version": __version__,
        "python": platform.python_version(),
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        "libraries": libraries,
        "locations": locations._asdict(),
    }


def _stores(directory: str) -> dict[str, object]:
    stores: dict[str, object] = {}
    with suppress(OSError):
        for entry in sorted(os.scandir(directory), key=lambda each: each.name):
            with suppress(OSError):
                status = entry.stat()
                size = (
                    {"entries": len(os.listdir(entry))}
                    if entry.is_dir()
                    else {"bytes": status.st_size}
                )
                stores[entry.name] = {**size, "mode": f"{status.st_mode & 0o777:o}"}
    return stores


def _installed(path: str) -> object:
    """Without the copies of the user's settings that lie in the same file."""
    try:
        files = json.loads(_text(path) or '{"files": {}}')["files"]
        return {file: receipt["changes"] for file, receipt in files.items()}
    except (ValueError, LookupError, TypeError, AttributeError):
        return "damaged"


def _log(locations: Locations) -> str:
    try:
        with open(locations.log_file, "rb") as file:
            if file.seek(max(file.seek(0, io.SEEK_END) - _LOG_BYTES, 0)):
                file.readline()  # Half of a secret would not be recognised.
            return file.read(_LOG_BYTES * 2).decode(errors="replace")
    except OSError:
        return ""


def _toml(path: str) -> tuple[dict[str, Any], str | None]:
    try:
        with open(path, encoding="utf-8-sig") as file:
            return tomllib.loads(file.read()), None
    except FileNotFoundError:
        return {}, None
    except (OSError, tomllib.TOMLDecodeError) as error:
        return {}, f"{path}: {error}"
    except (ValueError, RecursionError):
        return {}, f"{path}: is not TOML in UTF-8"


def _text(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def _json(value: object) -> str:
    return json.dumps(value, indent=2, default=str) + "\n"
