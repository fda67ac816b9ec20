"""The worker's code as one file that any target's Python can run."""

import hashlib
import importlib.util
import io
import marshal
import os
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path

import mjolnir
from mjolnir.system.platform import sync_file

_SHIPPED = ("worker", "confinement", "harnesses", "replies", "protocol", "system")
_MAIN = b"from mjolnir.worker.__main__ import main\nmain()\n"
_UNCHECKED_HASH_FLAGS = (1).to_bytes(4, "little")


def build_archive(directory: Path, sources: Mapping[str, bytes] | None = None) -> Path:
    """Write the archive, named by its hash, unless it is there already. This blocks."""
    sources = sources or read_sources()
    digest = hashlib.sha256(importlib.util.MAGIC_NUMBER + repr(sources).encode()).hexdigest()
    path = directory / f"worker-{digest[:16]}.pyz"
    if not path.exists():
        directory.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=directory, delete=False) as partial:
            partial.write(_zipped(sources))
            partial.flush()
            sync_file(partial.fileno())
        os.replace(partial.name, path)
    return path


def read_sources() -> dict[str, bytes]:
    package = Path(mjolnir.__file__).parent
    files = [package / "__init__.py"]
    for name in _SHIPPED:
        files += sorted((package / name).rglob("*.py"))
    sources = {file.relative_to(package.parent).as_posix(): file.read_bytes() for file in files}
    return {"__main__.py": _MAIN, **sources}


def _zipped(sources: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, source in sources.items():
            archive.writestr(zipfile.ZipInfo(name), source)
            # Python caches nothing that it imports from a zip. A target may replace these.
            archive.writestr(zipfile.ZipInfo(f"{name}c"), _bytecode(name, source))
    return buffer.getvalue()


def _bytecode(name: str, source: bytes) -> bytes:
    code = marshal.dumps(compile(source, name, "exec", dont_inherit=True))
    header = importlib.util.MAGIC_NUMBER + _UNCHECKED_HASH_FLAGS
    return header + importlib.util.source_hash(source) + code
