"""The viewer's files, read from the package and compressed once."""

import gzip
import hashlib
from collections.abc import Iterator, Mapping
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import PurePath

from attrs import frozen

MEDIA_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".txt": "text/plain; charset=utf-8",
    ".webmanifest": "application/manifest+json",
    ".woff2": "font/woff2",
}


@frozen
class Asset:
    media_type: str
    data: bytes
    gzipped: bytes

    @classmethod
    def of(cls, name: str, data: bytes) -> "Asset":
        return cls(MEDIA_TYPES[PurePath(name).suffix], data, gzip.compress(data, mtime=0))


@frozen
class Assets:
    """`version` changes with any file, so a browser may keep for good what it fetched under it."""

    version: str
    by_name: Mapping[str, Asset]


def load_assets(entry: str) -> Assets:
    """With an `index.html` that starts the module `entry`. Blocks."""
    contents = dict(sorted(_walk(files(__package__) / "static")))
    version = hashlib.sha256(repr(contents).encode()).hexdigest()[:12]
    page = contents["index.html"].decode().format(version=version, entry=entry)
    contents["index.html"] = page.encode()
    return Assets(version, {name: Asset.of(name, data) for name, data in contents.items()})


def _walk(directory: Traversable, prefix: str = "") -> Iterator[tuple[str, bytes]]:
    for child in directory.iterdir():
        if child.is_dir():
            yield from _walk(child, f"{prefix}{child.name}/")
        elif PurePath(child.name).suffix in MEDIA_TYPES:
            yield prefix + child.name, child.read_bytes()
