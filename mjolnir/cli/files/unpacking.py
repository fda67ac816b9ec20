"""Keeping a copy of what was fetched. It comes from where an agent ran, so none is trusted."""

import io
import os
import stat
import tempfile
import zipfile
import zlib
from functools import partial

from mjolnir.cli.display.output import Failure, warn
from mjolnir.protocol.checkouts import MAX_DIRECTORY_BYTES
from mjolnir.protocol.frames import WireError
from mjolnir.system.directories import remove_tree
from mjolnir.system.paths import Tree, is_relative, is_within, is_work_path, named

_CHUNK_BYTES = 2**16
_LONGEST_NAME_BYTES = 200
_LONGEST_LINK_BYTES = 4096
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, WireError)


def keep_copy(remote_path: str, content: bytes, is_zip: bool) -> str:
    """The path of a copy in a new private directory. A failure leaves nothing."""
    directory = os.path.realpath(tempfile.mkdtemp(prefix="mj-fetch-"))
    tree, name = Tree(directory), local_name(remote_path)
    try:
        if is_zip:
            _unpack(content, Tree(tree.directory(name)))
        else:
            tree.write(name, [content])
    except BaseException as error:
        remove_tree(directory)
        if isinstance(error, _DAMAGED):
            raise Failure(f"the directory's archive is unusable: {error}") from None
        raise
    return os.path.join(directory, name)


def local_name(remote_path: str) -> str:
    """A name that is one step down, and that a shell takes as one word."""
    last = os.path.basename(remote_path.rstrip("/"))
    name = "".join(each if each.isalnum() or each in "._+@-" else "_" for each in last)
    name = name.encode()[-_LONGEST_NAME_BYTES:].decode(errors="ignore")
    return name if is_work_path(name) else "fetched"


def _unpack(content: bytes, tree: Tree) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = [(each.filename.removesuffix("/"), each) for each in archive.infolist()]
        if astray := [path for path, _ in members if not is_relative(path)]:
            raise ValueError(f"it names {named(astray)}, outside the directory")
        # A member is never read past the size that it declares.
        if sum(member.file_size for _, member in members) > MAX_DIRECTORY_BYTES:
            raise ValueError(f"it holds more than {MAX_DIRECTORY_BYTES >> 20} MiB")
        wanted = [(path, member) for path, member in members if is_work_path(path)]
        for path, member in wanted:
            _extract(archive, member, path, tree)
    if len(wanted) < len(members):
        warn("Left out `.git`, whose hooks and settings could run commands here.")
    # Only now can a link that leads through other links be followed to its end.
    paths = [os.path.join(tree.root, path) for path, _ in wanted]
    links = filter(os.path.islink, paths)
    if escaping := [each for each in links if not is_within(os.path.realpath(each), tree.root)]:
        for link in escaping:
            os.unlink(link)
        names = named(os.path.relpath(link, tree.root) for link in escaping)
        warn(f"Left out links that lead outside the copy: {names}")


def _extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: str, tree: Tree) -> None:
    mode = member.external_attr >> 16
    if member.is_dir():
        tree.directory(path)
        return
    with archive.open(member) as source:
        if stat.S_ISLNK(mode):
            os.symlink(source.read(_LONGEST_LINK_BYTES), tree.make_parents(path))
        else:
            chunks = iter(partial(source.read, _CHUNK_BYTES), b"")
            tree.write(path, chunks, 0o600 | mode & 0o155)
