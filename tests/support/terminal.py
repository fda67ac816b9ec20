"""Running `mj` at a real terminal."""

import os
import re
import select
import subprocess
import sys
import termios
import time
from contextlib import suppress

from tests.support.daemon import SCRIPTS
from tests.support.http_client import TIMEOUT

# Makes the terminal the controlling one, so that Ctrl-C becomes a signal.
_LOGIN = (
    "import os, signal, sys; os.login_tty(0); signal.signal(signal.SIGINT, signal.SIG_DFL); "
    "os.execv(sys.argv[1], sys.argv[1:])"
)


class Terminal:
    def __init__(self, env, cwd, *arguments):
        self.raw = b""
        self._seen = 0
        self._master, slave = os.openpty()
        command = [sys.executable, "-c", _LOGIN, SCRIPTS / "mj", *arguments]
        self._process = subprocess.Popen(command, env=env, cwd=cwd, stdin=slave)
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._process.kill()
        self._process.wait()
        os.close(self._master)

    @property
    def text(self):
        text = self.raw.decode(errors="replace").replace("\r\n", "\n")
        return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", text)

    def expect(self, words):
        """Waits for `words` to appear after whatever was last expected."""
        deadline = time.monotonic() + TIMEOUT
        while words not in self.text[self._seen :]:
            assert self._read(deadline), f"{words!r} did not appear in:\n{self.text}"
        self._seen = self.text.index(words, self._seen) + len(words)

    def type(self, keys):
        os.write(self._master, keys.encode())

    def resize(self, rows, columns):
        termios.tcsetwinsize(self._master, (rows, columns))

    def exit_status(self):
        deadline = time.monotonic() + TIMEOUT
        while self._read(deadline):
            pass
        return self._process.wait(TIMEOUT)

    def _read(self, deadline):
        data = b""
        if select.select([self._master], [], [], max(0, deadline - time.monotonic()))[0]:
            with suppress(OSError):  # How Linux reports that the other end is closed.
                data = os.read(self._master, 65536)
        self.raw += data
        return bool(data)
