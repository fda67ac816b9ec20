"""Tinyproxy on loopback. Only it can look up `NAME`, so whatever reaches that went through it."""

import shutil
import socket
import subprocess
from contextlib import suppress

import pytest

from tests.support.daemon import wait_until

NAME = "far.test"

_WITH_HOSTS = "mount --bind hosts /etc/hosts && exec tinyproxy -d -c tinyproxy.conf"


class Tinyproxy:
    """It asks for a password, which `url` holds."""

    def __init__(self, directory):
        if not shutil.which("tinyproxy"):
            pytest.skip("tinyproxy is not installed")
        if subprocess.run(["unshare", "-rm", "true"], check=False).returncode:
            pytest.skip("this user cannot make a mount namespace")
        self._directory = directory
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://me:hunter2@127.0.0.1:{self.port}"
        directory.mkdir(parents=True)
        (directory / "hosts").write_text(f"127.0.0.1 {NAME}\n")
        settings = f"Port {self.port}\nListen 127.0.0.1\nTimeout 60\nBasicAuth me hunter2\n"
        (directory / "tinyproxy.conf").write_text(settings)

    def __enter__(self):
        def listens():
            assert self._process.poll() is None, self.log
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return True

        with (self._directory / "log").open("w") as log:
            self._process = subprocess.Popen(
                ["unshare", "-rm", "sh", "-c", _WITH_HOSTS],
                cwd=self._directory,
                stdout=log,
                stderr=log,
            )
        wait_until(listens, "the proxy to listen")
        return self

    def __exit__(self, *exception):
        self._process.kill()
        self._process.wait()

    @property
    def log(self):
        return (self._directory / "log").read_text()
