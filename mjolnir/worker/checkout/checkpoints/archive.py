"""A checkpoint's archive: a ZIP file of numbered payloads, and last the manifest."""

from __future__ import annotations

import codecs
import hashlib
import json
import os
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, islice
from typing import IO, cast

from mjolnir.protocol.frames import WireError
from mjolnir.system.paths import CHUNK_BYTES, Tree, named, read_chunks
from mjolnir.worker.checkout.checkpoints.json_stream import JsonStream
from mjolnir.worker.checkout.checkpoints.manifest import (
    File,
    Manifest,
    Payload,
    damaged,
    parse_manifest,
    payloads,
)
from mjolnir.worker.checkout.history.limits import LARGEST_FILE_BYTES

_MANIFEST = "manifest.json"
_MAX_MANIFEST_BYTES = 256 * 2**20
# Short values cost the most memory for their size. Commas stand for them in this count.
_MAX_MANIFEST_VALUES = 10_000_000
_PROGRESS_BYTES = 64 * 2**20
_SAMPLE_BYTES = 2**16
_WORDS_AT_ONCE = 2**14
# `zipfile` unpacks the other kinds whole, however little is asked for.
_BOUNDED = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
# What `zipfile` and `json` raise at bytes that are not theirs.
_UNREADABLE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    ValueError,
    RuntimeError,
    OSError,
)


class ByteCounter:
    """Reports progress each time that many more bytes have passed."""

    def __init__(self, verb: str, progress: Callable[[str], None]) -> None:
        self._verb = verb
        self._progress = progress
        self._passed = 0

    def count(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            before, self._passed = self._passed, self._passed + len(chunk)
            if before // _PROGRESS_BYTES != self._passed // _PROGRESS_BYTES:
                self._progress(f"{self._verb} {self._passed >> 20} MiB")
            yield chunk


class _Output:
    """A stream that cannot seek. It hashes what passes, and gathers small writes."""

    def __init__(self, write: Callable[[bytes], object]) -> None:
        self.digest = hashlib.sha256()
        self.size = 0
        self._write = write
        self._pending = bytearray()

    def write(self, data: bytes) -> int:
        self.digest.update(data)
        self.size += len(data)
        self._pending += data
        if len(self._pending) >= CHUNK_BYTES:
            self.flush()
        return len(data)

    def flush(self) -> None:
        self._write(bytes(self._pending))
        self._pending.clear()

    def discard(self) -> None:
        self._write = len


class ArchiveWriter:
    def __init__(self, write: Callable[[bytes], object], progress: Callable[[str], None]) -> None:
        self._output = _Output(write)
        self._zip = zipfile.ZipFile(cast("IO[bytes]", self._output), "w", compresslevel=1)
        self._counter = ByteCounter("Saved", progress)
        # By a payload's name, the id that Git would give the bytes of a file in the turn history.
        self.blob_ids: dict[str, str] = {}

    def __enter__(self) -> ArchiveWriter:
        return self

    def __exit__(self, *failure: object) -> None:
        # An archive that was not finished gets no ending, so that nothing can read it.
        self._output.discard()
        self._zip.close()

    def add(self, content: Iterable[bytes], name: str | None = None) -> Payload:
        name = name or f"payloads/{len(self._zip.filelist)}"
        chunks = iter(content)
        first = next(chunks, b"")
        sample = first[:_SAMPLE_BYTES]
        shrinks = len(zlib.compress(sample, 1)) < 0.9 * len(sample)
        self._zip.compression = zipfile.ZIP_DEFLATED if shrinks else zipfile.ZIP_STORED
        digest, size = hashlib.sha256(), 0
        with self._zip.open(name, "w", force_zip64=True) as member:
            for chunk in self._counter.count(chain([first], chunks)):
                digest.update(chunk)
                size += member.write(chunk)
        return Payload(name=name, size=size, sha256=digest.hexdigest())

    def add_files(self, directory: str, paths: Iterable[str]) -> list[File]:
        """Sockets, FIFOs and files that have just gone are passed over."""
        return self.add_files_at({path: os.path.join(directory, path) for path in paths})

    def add_files_at(self, places: Mapping[str, str]) -> list[File]:
        """Each file's path in the archive, and where it is now."""
        files = []
        for path, full in places.items():
            try:
                status = os.lstat(full)
                if stat.S_ISLNK(status.st_mode):
                    content: Payload | str = os.readlink(full)
                elif stat.S_ISREG(status.st_mode):
                    content = self._add_file(full, status.st_size)
                else:
                    continue
            except FileNotFoundError:
                continue
            except PermissionError:
                raise WireError(
                    "refused", f"a checkpoint cannot carry the unreadable file {named([full])}"
                ) from None
            mode, modified = status.st_mode & 0o777, status.st_mtime_ns
            files.append(File(path=path, mode=mode, modified_ns=modified, content=content))
        return files

    def _add_file(self, path: str, size: int) -> Payload:
        if size > LARGEST_FILE_BYTES:
            return self.add(read_chunks(path))
        digest = hashlib.sha1(b"blob %d\0" % size, usedforsecurity=False)

        def hashed(chunk: bytes) -> bytes:
            digest.update(chunk)
            return chunk

        payload = self.add(map(hashed, read_chunks(path)))
        self.blob_ids[payload["name"]] = digest.hexdigest()
        return payload

    def finish(self, manifest: Manifest) -> tuple[str, int]:
        """End the archive, and give its SHA-256 and its size."""
        words = json.JSONEncoder().iterencode(manifest)
        chunks = iter(lambda: "".join(islice(words, _WORDS_AT_ONCE)).encode(), b"")
        self.add(_limited(chunks), _MANIFEST)
        self._zip.close()
        self._output.flush()
        return self._output.digest.hexdigest(), self._output.size


class Archive:
    """An archive whose manifest is well formed. A payload is checked as it is read."""

    def __init__(self, file: zipfile.ZipFile, progress: Callable[[str], None]) -> None:
        self._zip = file
        self._counter = ByteCounter("Read", progress)
        if any(member.compress_type not in _BOUNDED for member in file.infolist()):
            raise damaged("it is compressed in a way that checkpoints are not")
        with _reading(), file.open(_MANIFEST) as member:
            _check_manifest(file.getinfo(_MANIFEST).file_size, 0)
            chunks = _limited(iter(lambda: member.read(CHUNK_BYTES), b""))
            stream = JsonStream(codecs.iterdecode(chunks, "utf-8"))
            self.manifest = parse_manifest(stream.value())
            stream.end()

    def read(self, payload: Payload) -> Iterator[bytes]:
        digest, size = hashlib.sha256(), 0
        with _reading(), self._zip.open(payload["name"]) as member:
            for chunk in self._counter.count(iter(lambda: member.read(CHUNK_BYTES), b"")):
                size += len(chunk)
                if size > payload["size"]:
                    break
                digest.update(chunk)
                yield chunk
        if (size, digest.hexdigest()) != (payload["size"], payload["sha256"]):
            raise damaged(f"{payload['name']!a} does not match its hash")

    def check_payloads(self) -> None:
        for payload in payloads(self.manifest):
            for _ in self.read(payload):
                pass

    def session(self) -> object:
        with _reading():
            return json.loads(b"".join(self.read(self.manifest["session"])))

    def extract(self, file: File, tree: Tree) -> None:
        if isinstance(file["content"], str):
            os.symlink(file["content"], tree.make_parents(file["path"]))
        else:
            tree.write(file["path"], self.read(file["content"]), file["mode"])


@contextmanager
def open_archive(path: str, progress: Callable[[str], None]) -> Iterator[Archive]:
    with open(path, "rb") as stream:
        with _reading():
            file = zipfile.ZipFile(stream)
        yield Archive(file, progress)


def sha256_of(chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


def _limited(manifest: Iterable[bytes]) -> Iterator[bytes]:
    size = values = 0
    for chunk in manifest:
        size, values = size + len(chunk), values + chunk.count(b",")
        _check_manifest(size, values)
        yield chunk


def _check_manifest(size: int, values: int) -> None:
    if size > _MAX_MANIFEST_BYTES or values > _MAX_MANIFEST_VALUES:
        raise WireError(
            "refused",
            f"a checkpoint cannot carry this many files: its manifest passes "
            f"{_MAX_MANIFEST_BYTES >> 20} MiB or {_MAX_MANIFEST_VALUES:,} values",
        )


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except _UNREADABLE as error:
        raise damaged(str(error) or "it ends early") from None
