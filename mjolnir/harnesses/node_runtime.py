"""A Node.js of Mjolnir's own, for a host that has none that will do."""

from __future__ import annotations

import hashlib
import os
import tarfile
from collections.abc import Callable, Mapping
from http.client import HTTPException
from typing import NamedTuple
from urllib.request import urlopen

from mjolnir.protocol.frames import WireError
from mjolnir.system.directories import publish, scratch

_DOWNLOADS = "https://nodejs.org/dist"
_SILENCE_SECONDS = 60
_CHUNK_BYTES = 2**20


class NodeRelease(NamedTuple):
    version: str
    # The SHA-256 of each platform's .tar.gz, from the release's SHASUMS256.txt.
    digests: Mapping[str, str]


PINNED = NodeRelease(
    "v22.20.0",
    {
        "darwin-arm64": "cc04a76a09f79290194c0646f48fec40354d88969bec467789a5d55dd097f949",
        "darwin-x64": "00df9c5df3e4ec6848c26b70fb47bf96492f342f4bed6b17f12d99b3a45eeecc",
        "linux-arm64": "4181609e03dcb9880e7e5bf956061ecc0503c77a480c6631d868cb1f65a2c7dd",
        "linux-x64": "eeaccb0378b79406f2208e8b37a62479c70595e20be6b659125eb77dd1ab2a29",
    },
)


def ensure(
    release: NodeRelease,
    platform: str,
    cache: str,
    environ: Mapping[str, str],
    progress: Callable[[str], None],
) -> str:
    """The directory of its programs. It appears whole or not at all."""
    if platform not in release.digests:
        raise WireError("failed", f"nodejs.org has no build for {platform}")
    name = f"node-{release.version}-{platform}"
    directory = os.path.abspath(os.path.join(cache, "node", name))
    if not os.path.isdir(directory):
        progress(f"Installing Node.js {release.version}; this happens only once")
        mirror = (environ.get("NODEJS_ORG_MIRROR") or _DOWNLOADS).rstrip("/")
        with scratch(directory) as work:
            download = os.path.join(work, "download")
            digest = _download(f"{mirror}/{release.version}/{name}.tar.gz", download)
            if digest != release.digests[platform]:
                raise WireError("failed", f"the download of {name} has the wrong checksum")
            _unpack(download, work)
            publish(os.path.join(work, name), directory)
    return os.path.join(directory, "bin")


def _download(url: str, path: str) -> str:
    digest = hashlib.sha256()
    try:
        with urlopen(url, timeout=_SILENCE_SECONDS) as response, open(path, "wb") as file:
            while chunk := response.read(_CHUNK_BYTES):
                digest.update(chunk)
                file.write(chunk)
    except (OSError, HTTPException, ValueError) as error:
        name = url.rpartition("/")[2]
        raise WireError("failed", f"{name} could not be downloaded: {error}") from None
    return digest.hexdigest()


def _unpack(path: str, directory: str) -> None:
    with tarfile.open(path) as archive:
        # Root would otherwise give the files to whoever has the packer's ids here.
        for member in archive:
            member.uid, member.gid, member.uname, member.gname = os.getuid(), os.getgid(), "", ""
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(directory)
