"""Reading and writing a session's files by path, within its boundary."""

from __future__ import annotations

import io
import os
import stat
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence

from mjolnir.protocol import Json
from mjolnir.protocol.checkouts import MAX_DIRECTORY_BYTES
from mjolnir.protocol.frames import WireError, encode
from mjolnir.system.directories import scratch, sync, temporary_directory
from mjolnir.system.paths import Tree, is_within, read_chunks
from mjolnir.worker.checkout.layout import Checkout

MAX_TRANSFER_BYTES = 16 * 2**20


_KINDS = {stat.S_IFREG: "file", stat.S_IFDIR: "directory", stat.S_IFLNK: "symlink"}
_ZIP_DATES = ((1980, 1, 1, 0, 0, 0), (2107, 12, 31, 0, 0, 0))
_RFC_3339_SECONDS = range(-30610224000, 253402300800)


def fetch(
    checkout: Checkout,
    path: str,
    listing: bool,
    also_allowed: Sequence[str],
    write: Callable[[bytes], object],
    original_cwd: str | None = None,
) -> Json:
    """`original_cwd` marks a copy, which has nothing beyond its boundary."""
    allowed = [_boundary(checkout), *map(os.path.realpath, also_allowed)]
    if original_cwd is None:
        allowed.append(temporary_directory())
    elif os.path.isabs(path):
        path = os.path.relpath(path, original_cwd)
    shown = resolved = os.path.realpath(_spelled(checkout, path))
    if original_cwd:
        relative = os.path.relpath(resolved, os.path.realpath(checkout["cwd"]))
        shown = os.path.normpath(os.path.join(original_cwd, relative))
    if not any(is_within(resolved, directory) for directory in allowed):
        raise _outside(path)
    if not os.path.exists(resolved):
        raise WireError("refused", f"{path} does not exist")
    if listing:
        kind, content = "listing", _listing(resolved, shown)
    elif os.path.isdir(resolved):
        kind, content = "zip", _zipped(resolved)
    elif os.path.isfile(resolved):
        with open(resolved, "rb") as file:
            kind, content = "file", file.read(MAX_TRANSFER_BYTES + 1)
    else:
        raise WireError("refused", f"{path} is neither a file nor a directory")
    _check_size(len(content), f"the {kind} of {path}" if kind != "file" else path)
    write(content)
    return {"kind": kind, "path": shown, "bytes": len(content)}


def find_files(checkout: Checkout, path: str, text: str) -> list[Json]:
    from mjolnir.worker.checkout.file_search import best_matches

    directory = os.path.realpath(_spelled(checkout, path))
    if not is_within(directory, _boundary(checkout)):
        raise _outside(path)
    if not os.path.isdir(directory):
        raise WireError("refused", f"{path} is not a directory")
    names = best_matches(directory, text)
    return [{**_described(os.path.join(directory, name)), "name": name} for name in names]


def put(
    checkout: Checkout, path: str, size: int, overwrite: bool, content: Iterable[bytes]
) -> Json:
    if os.path.isabs(path) or os.path.basename(path) in ("", ".", ".."):
        raise WireError("invalid", f"{path!r} is not the relative path of a file")
    if not 0 <= size <= MAX_TRANSFER_BYTES:
        raise WireError("invalid", "an upload may hold at most 16 MiB")
    target, tree = _spelled(checkout, path), Tree(_boundary(checkout))
    if os.path.realpath(target) != os.path.normpath(target):
        raise WireError("refused", f"{path} is a symbolic link, or leads through one")
    relative = os.path.relpath(target, tree.root)
    existing = tree.status(relative)
    if existing and not stat.S_ISREG(existing.st_mode):
        raise WireError("refused", f"{path} exists, and is not a regular file")
    taken = WireError("refused", f"{path} exists, and overwriting it was not asked for")
    if existing and not overwrite:
        raise taken
    # Received whole before anything is made, so that a failed transfer leaves no trace.
    received = _exactly(size, content)
    target = tree.make_parents(relative)
    with scratch(os.path.join(os.path.dirname(target), "mjolnir-upload")) as directory:
        staged = os.path.join(directory, "file")
        Tree(directory).write("file", [received], existing.st_mode if existing else None)
        sync(staged)
        try:
            # Unlike a rename, a link cannot replace a file that has appeared meanwhile.
            (os.replace if overwrite else os.link)(staged, target)
        except FileExistsError:
            raise taken from None
    sync(os.path.dirname(target))
    return {"path": path, "bytes": size}


def _boundary(checkout: Checkout) -> str:
    several = len(checkout["repositories"]) > 1
    return os.path.realpath(checkout["root"] if several else checkout["cwd"])


def _spelled(checkout: Checkout, path: str) -> str:
    """The path made absolute, with its links and `..` still in it."""
    if not path or "\0" in path:
        raise WireError("invalid", "the path is empty, or holds a NUL character")
    spelled = os.path.join(os.path.realpath(checkout["cwd"]), path)
    if not os.path.isabs(path) and not is_within(os.path.normpath(spelled), _boundary(checkout)):
        raise _outside(path)
    return spelled


def _outside(path: str) -> WireError:
    return WireError("refused", f"{path} is outside this session's workspace")


def _check_size(size: int, what: str, limit: int = MAX_TRANSFER_BYTES) -> None:
    if size > limit:
        raise WireError("refused", f"{what} is larger than {limit >> 20} MiB")


def _exactly(size: int, content: Iterable[bytes]) -> bytes:
    received = io.BytesIO()
    for chunk in content:
        received.write(chunk)
        if received.tell() > size:
            break
    if received.tell() != size:
        raise WireError("failed", f"the upload did not hold the {size} bytes that were announced")
    return received.getvalue()


def _listing(path: str, shown: str) -> bytes:
    names = sorted(os.listdir(path)) if os.path.isdir(path) else []
    members = [os.path.join(path, name) for name in names] if os.path.isdir(path) else [path]
    entries, size = [], 0
    for member in filter(os.path.lexists, members):
        entries.append(_described(member))
        size += len(encode(entries[-1]))
        _check_size(size, f"the listing of {path}")
    return encode({"path": shown, "entries": entries})


def _described(path: str) -> Json:
    status = os.lstat(path)
    modified = None
    if int(status.st_mtime) in _RFC_3339_SECONDS:
        modified = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(status.st_mtime))
    is_link = stat.S_ISLNK(status.st_mode)
    return {
        "name": os.path.basename(path),
        "kind": _KINDS.get(stat.S_IFMT(status.st_mode), "other"),
        "size": status.st_size,
        "modified": modified,
        **({"target": os.readlink(path)} if is_link else {}),
        **({"leads_to_directory": True} if is_link and os.path.isdir(path) else {}),
    }


def _zipped(directory: str) -> bytes:
    buffer, held = io.BytesIO(), 0
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, status in _below(directory):
            held += status.st_size if stat.S_ISREG(status.st_mode) else 0
            _check_size(held, f"the content of {directory}", MAX_DIRECTORY_BYTES)
            with archive.open(_member(os.path.relpath(path, directory), status), "w") as member:
                for chunk in _content(path, status):
                    member.write(chunk)
                    _check_size(buffer.tell(), f"the zip of {directory}")
            _check_size(buffer.tell(), f"the zip of {directory}")
    return buffer.getvalue()


def _below(directory: str) -> Iterator[tuple[str, os.stat_result]]:
    pending = [directory]
    while pending:
        for entry in sorted(os.scandir(pending.pop()), key=lambda entry: entry.name):
            status = entry.stat(follow_symlinks=False)
            if stat.S_ISDIR(status.st_mode):
                pending.append(entry.path)
            if stat.S_IFMT(status.st_mode) in _KINDS:
                yield entry.path, status


def _member(name: str, status: os.stat_result) -> zipfile.ZipInfo:
    name = os.fsencode(name).decode(errors="backslashreplace")
    date = min(max(time.gmtime(status.st_mtime)[:6], _ZIP_DATES[0]), _ZIP_DATES[1])
    member = zipfile.ZipInfo(f"{name}/" if stat.S_ISDIR(status.st_mode) else name, date)
    member.external_attr = status.st_mode << 16
    member.compress_type = zipfile.ZIP_DEFLATED if stat.S_ISREG(status.st_mode) else 0
    return member


def _content(path: str, status: os.stat_result) -> Iterable[bytes]:
    if stat.S_ISLNK(status.st_mode):
        return [os.fsencode(os.readlink(path))]
    return read_chunks(path) if stat.S_ISREG(status.st_mode) else []
