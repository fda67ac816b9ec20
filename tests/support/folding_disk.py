"""A directory that, like a Mac's disk, keeps a name's case and Unicode form but ignores them.

On Linux it is a FUSE file system, which this file serves when it is run.
"""

import os
import subprocess
import sys
import time
import unicodedata
from contextlib import contextmanager

_PYTHON = "/usr/bin/python3"
_STATUS = ("ino", "mode", "nlink", "uid", "gid", "size", "atime", "mtime", "ctime")


@contextmanager
def folding_disk(root):
    import pytest

    backing, disk = root / "backing", root / "disk"
    disk.mkdir()
    if (root / "DISK").exists():
        yield disk
        return
    if os.geteuid() != 0 or subprocess.run([_PYTHON, "-c", "import fusepy"]).returncode:
        pytest.skip("needs root and python3-fusepy")
    backing.mkdir()
    with subprocess.Popen([_PYTHON, "-I", __file__, backing, disk]) as server:
        while not disk.is_mount():
            if server.poll() is not None:
                pytest.skip("FUSE cannot be mounted here")
            time.sleep(0.02)
        try:
            yield disk
        finally:
            subprocess.run(["umount", "--lazy", disk])
            server.kill()


def _folded(name):
    return unicodedata.normalize("NFD", name).casefold()


def _serve(backing, disk):  # noqa: C901
    from fusepy import FUSE, Operations

    def real(path):
        found = backing
        for name in filter(None, path.split("/")):
            if not os.path.lexists(f"{found}/{name}"):
                name = {_folded(each): each for each in os.listdir(found)}.get(_folded(name), name)
            found = f"{found}/{name}"
        return found

    def passed(function):
        return lambda self, path, *arguments: function(real(path), *arguments)

    class Folding(Operations):
        use_ns = True
        chmod, mkdir, open, readlink = map(passed, (os.chmod, os.mkdir, os.open, os.readlink))
        rmdir, unlink = map(passed, (os.rmdir, os.unlink))

        def getattr(self, path, file=None):
            status = os.fstat(file) if path is None else os.lstat(real(path))
            names = (f"st_{name}" for name in _STATUS)
            return {name: getattr(status, f"{name}_ns", getattr(status, name)) for name in names}

        def readdir(self, path, file):
            return [".", "..", *os.listdir(real(path))]

        def create(self, path, mode):
            return os.open(real(path), os.O_RDWR | os.O_CREAT, mode)

        def read(self, path, size, offset, file):
            return os.pread(file, size, offset)

        def write(self, path, data, offset, file):
            return os.pwrite(file, data, offset)

        def release(self, path, file):
            os.close(file)

        def truncate(self, path, size, file=None):
            os.truncate(real(path), size)

        def utimens(self, path, times):
            os.utime(real(path), ns=times, follow_symlinks=False)

        def symlink(self, path, target):
            os.symlink(target, real(path))

        def link(self, path, source):
            os.link(real(source), real(path))

        def rename(self, old, new):
            directory, name = os.path.split(new)
            is_respelt = real(old) == real(new)
            os.rename(real(old), f"{real(directory)}/{name}" if is_respelt else real(new))

    uncached = {"entry_timeout": 0, "attr_timeout": 0, "negative_timeout": 0}
    FUSE(Folding(), disk, foreground=True, nothreads=True, use_ino=True, **uncached)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
