"""A disk that can really be filled: a small tmpfs, in a mount namespace of the test's own."""

import errno
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

_UNSHARE = ["unshare", "--map-root-user", "--mount"]
_INSIDE = "MJ_TEST_MOUNT_NAMESPACE"


def with_small_disk(test):
    """Runs `test(disk, tmp_path)` in a second pytest, since a process with threads cannot enter."""

    def run(request, tmp_path):
        mount_point = tmp_path / "disk"
        mount_point.mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", "size=48m", "tmpfs", mount_point]
        if _INSIDE in os.environ:
            subprocess.run(mount, check=True)
            test(SmallDisk(mount_point), tmp_path)
            return
        if not shutil.which("unshare") or _run(*_UNSHARE, *mount).returncode:
            pytest.skip("this machine does not allow mounting in a namespace")
        options = ["-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'inside'}"]
        node = f"{request.path}::{request.node.name}"
        ended = _run(
            *_UNSHARE, "env", f"{_INSIDE}=1", sys.executable, "-m", "pytest", *options, node
        )
        assert ended.returncode == 0, ended.stdout + ended.stderr

    return run


def _run(*command):
    return subprocess.run(command, capture_output=True, text=True)


class SmallDisk:
    def __init__(self, path):
        self.path = path

    @contextmanager
    def full(self, but=0):
        """Inside the block, only `but` bytes are free."""
        ballast = self.path / f"ballast-{os.urandom(4).hex()}"
        with ballast.open("wb", buffering=0) as file:
            try:
                while True:
                    file.write(bytes(2**20))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
            file.truncate(file.tell() - but)
        try:
            yield
        finally:
            ballast.unlink()
